version: 1
facts:
  user: &user
    membership: silver
    reservations: [R1]
    payment_methods:
      card: { source: credit_card }
      other_card: { source: credit_card }
      voucher: { source: certificate }
  trip: &trip
    user_id: U1
    origin: AAA
    destination: BBB
    flight_type: one_way
    cabin: economy
    insurance: "no"
    total_baggages: 1
    flights: &old_flights [{ flight_number: F1, date: 2027-07-01 }]
    passengers: &one [&traveller { first_name: First, last_name: Last, dob: 1990-01-01 }]
  new_legs: [{ origin: AAA, destination: BBB }]
  trips: [*trip]
replies:
  book_reservation: &done { result: {} }
  update_reservation_flights: *done
  update_reservation_baggages: *done
  update_reservation_passengers: *done
  send_certificate: *done

cases:
  - name: A trip moves to another day, paid by card and not by certificate
    steps:
      - call: update_reservation_flights
        arguments: &by_voucher { reservation_id: R1, cabin: economy, flights: [{ flight_number: F1, date: 2027-07-02 }], payment_id: voucher }
        expect: &refused { error: check_failed }
      - &move { call: update_reservation_flights, arguments: &by_card { <<: *by_voucher, payment_id: card } }
    effects: { update_reservation_flights: [{ payment_id: card }] }

  - name: A trip keeps its destination
    facts: { new_legs: [{ origin: AAA, destination: CCC }] }
    steps: [{ <<: *move, expect: *refused }]
    effects: {}

  - name: Basic economy changes its flights only if it moves to a higher cabin
    facts: { trip: { <<: *trip, cabin: basic_economy } }
    steps:
      - { <<: *move, arguments: { <<: *by_card, cabin: basic_economy }, expect: *refused }
      - *move
    effects: { update_reservation_flights: [{ cabin: economy }] }

  - name: Bags are only added, and only those past the allowance are paid
    steps:
      - &bags { call: update_reservation_baggages, arguments: &three { reservation_id: R1, total_baggages: 3, nonfree_baggages: 1, payment_id: card } }
      - { <<: *bags, arguments: { <<: *three, nonfree_baggages: 0 }, expect: *refused }
      - { <<: *bags, arguments: { <<: *three, nonfree_baggages: 2 }, expect: *refused }
      - { <<: *bags, arguments: { <<: *three, total_baggages: 0, nonfree_baggages: 0 }, expect: *refused }
    effects: { update_reservation_baggages: 1 }

  - name: The number of passengers stays
    steps:
      - { call: update_reservation_passengers, arguments: { reservation_id: R1, passengers: [*traveller, *traveller] }, expect: *refused }
      - { call: update_reservation_passengers, arguments: { reservation_id: R1, passengers: *one } }
    effects: { update_reservation_passengers: 1 }

  - name: A booking takes one credit card, from the profile
    steps:
      - call: book_reservation
        arguments: &booking
          { user_id: U1, origin: AAA, destination: BBB, flight_type: one_way, cabin: economy, flights: *old_flights, passengers: *one,
            payment_methods: [&card { payment_id: card, amount: 50 }], total_baggages: 2, nonfree_baggages: 0, insurance: "no" }
      - { call: book_reservation, arguments: { <<: *booking, payment_methods: [*card, { payment_id: other_card, amount: 5 }] }, expect: *refused }
      - { call: book_reservation, arguments: { <<: *booking, payment_methods: [{ payment_id: new_card, amount: 50 }] }, expect: *refused }
    effects: { book_reservation: 1 }

  - name: A delayed flight is worth 50 dollars a passenger
    facts: { legs: &delayed [{ flight_number: F1, date: 2027-07-01, status: delayed }] }
    steps:
      - { call: send_certificate, arguments: { user_id: U1, amount: 100 }, expect: *refused }
      - &certificate { call: send_certificate, arguments: { user_id: U1, amount: 50 } }
    effects: { send_certificate: [{ amount: 50 }] }

  - name: A regular member in economy without insurance gets no certificate
    facts: { user: { <<: *user, membership: regular }, legs: *delayed }
    steps: [{ <<: *certificate, expect: *refused }]
    effects: {}
