version: 1
now: 2027-06-10T12:00:00Z
facts:
  trip: &trip { cabin: economy, insurance: "no", created_at: "2027-06-01T09:00:00", flights: [] }
  legs: [{ status: available }]
replies:
  cancel_reservation: { result: { status: cancelled } }

cases:
  - name: An uninsured economy trip stays booked
    steps: [&refused { call: cancel_reservation, arguments: { reservation_id: R1 }, expect: { error: check_failed } }]
    effects: {}

  - name: Any trip can be cancelled on its first day
    facts: { trip: &fresh { <<: *trip, created_at: "2027-06-09T13:00:00Z" } }
    steps: [&cancel { call: cancel_reservation, arguments: { reservation_id: R1 } }]
    effects: { cancel_reservation: 1 }

  - name: Two hours later it cannot
    facts: { trip: *fresh }
    steps: [wait: 2h, *refused]
    effects: {}

  - name: A trip can be cancelled once the airline cancels a flight
    steps: [*refused, facts: { legs: [{ status: cancelled }] }, *cancel]
    effects: { cancel_reservation: 1 }

  - name: A business trip is cancelled, and only once
    facts: { trip: &business { <<: *trip, cabin: business } }
    steps: [*cancel, { <<: *cancel, expect: { replayed: true } }]
    effects: { cancel_reservation: 1 }

  - name: A trip that has begun is left to a person
    facts: { trip: *business, legs: [{ status: landed }, { status: available }] }
    steps: [*refused]
    effects: {}
