version: 1

plugins:
  airline:
    http:
      base_url: ${AIRLINE_URL}

defaults:
  read:
    timeout: 10s
    retry: &when_unreachable { errors: [upstream_unreachable], max_attempts: 3 }
  write:
    safe_in: [loop]
    approval: never
    retry: *when_unreachable
    rate_limit: none
    on_unknown: hold
    rollback: irreversible
    # The airline has no way to undo a change. The checks stand in for a person.
    allow: [irreversible_in_loop]

policies:
  checked_bags:
    match: { tags: [bags] }
    checks:
      - that: args.nonfree_baggages == facts.paid_bags
        else: "This customer has {facts.free_bags} free bags on this trip, so nonfree_baggages must be {facts.paid_bags}."
  paying_for_a_change:
    match: { tags: [paid_change] }
    checks:
      - that: args.payment_id in facts.user.payment_methods && facts.user.payment_methods[args.payment_id].source != 'certificate'
        else: A change is paid with a gift card or a credit card from the customer's profile. Ask which one.

tools:
  get_user_details:
    effect: read
    description:
      summary: Get a customer's profile, with their membership, payment methods and reservation ids.
      when_to_use: You know who the customer is, and need their ways to pay or their trips.
      when_not_to_use: For the flights and passengers of one trip, use get_reservation_details.
      do_not_use_for: Finding a customer by name.
    input:
      type: object
      required: [user_id]
      properties: { user_id: &text { type: string } }
    errors:
      user_not_found: { http_status: 404, means: There is no such customer. Ask for the user id again., next: fix_arguments }
    run: { plugin: airline, http: POST /get_user_details }

  get_reservation_details:
    effect: read
    description:
      summary: Get one reservation, with its flights, cabin, passengers, bags and insurance.
      when_to_use: Before you offer to change or cancel a trip.
      when_not_to_use: To learn whether a flight is delayed or cancelled, use get_flight.
      do_not_use_for: Listing a customer's trips, which get_user_details does.
    input: &one_reservation
      type: object
      required: [reservation_id]
      properties: { reservation_id: *text }
    errors:
      reservation_not_found: { http_status: 404, means: There is no such reservation. Ask for its id again., next: fix_arguments }
    run: { plugin: airline, http: POST /get_reservation_details }

  get_flight:
    effect: read
    description:
      summary: Get the airports and the status of one flight on one day.
      when_to_use: The customer says that a flight is late or will not go.
      when_not_to_use: To see which flights a trip has, use get_reservation_details.
      do_not_use_for: Searching for flights between two cities.
    input: &flight
      type: object
      required: [flight_number, date]
      properties: { flight_number: *text, date: { type: string, description: As YYYY-MM-DD. } }
    errors:
      flight_not_found: { http_status: 404, means: That flight does not go on that day., next: fix_arguments }
    run: { plugin: airline, http: POST /get_flight }

  book_reservation:
    effect: write
    tags: [bags]
    description:
      summary: Book a new trip, and charge the customer for it.
      when_to_use: The customer has heard the flights and the price, and has said yes.
      when_not_to_use: To move an existing trip, use update_reservation_flights.
      do_not_use_for: Holding seats without payment.
    input:
      type: object
      required: [user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods, total_baggages, nonfree_baggages, insurance]
      properties:
        user_id: *text
        origin: *text
        destination: *text
        flight_type: { enum: [one_way, round_trip] }
        cabin: &cabin { enum: [basic_economy, economy, business] }
        flights: &flights { type: array, minItems: 1, items: *flight }
        passengers: &passengers
          type: array
          minItems: 1
          items: { type: object, required: [first_name, last_name, dob], properties: { first_name: *text, last_name: *text, dob: *text } }
        payment_methods:
          type: array
          items: { type: object, required: [payment_id, amount], properties: { payment_id: *text, amount: { type: number } } }
        total_baggages: &count { type: integer, minimum: 0 }
        nonfree_baggages: *count
        insurance: { enum: ["yes", "no"] }
    one_at_a_time: &the_customer "'user:' + args.user_id"
    facts:
      user: &named_user { tool: get_user_details, arguments: { user_id: args.user_id } }
      bags_by_cabin: &bags_by_cabin
        value: "{'regular': [0, 1, 2], 'silver': [1, 2, 3], 'gold': [2, 3, 3]}[facts.user.membership]"
      free_bags:
        value: "size(args.passengers) * facts.bags_by_cabin[{'basic_economy': 0, 'economy': 1, 'business': 2}[args.cabin]]"
      paid_bags: &paid_bags { value: "max(0, args.total_baggages - facts.free_bags)" }
      sources:
        value: args.payment_methods.filter(p, p.payment_id in facts.user.payment_methods).map(p, facts.user.payment_methods[p.payment_id].source)
    checks:
      - that: size(args.passengers) <= 5
        else: One reservation takes at most five passengers.
      - that: size(facts.sources) == size(args.payment_methods)
        else: Each payment method must already be in the customer's profile.
      - that: "facts.sources.all(kind, size(facts.sources.filter(other, other == kind)) <= (kind == 'gift_card' ? 3 : 1))"
        else: One reservation takes at most one certificate, one credit card and three gift cards.
    idempotency: { identity: all, window: 10m }
    run: { plugin: airline, http: POST /book_reservation }

  cancel_reservation:
    effect: write
    description:
      summary: Cancel a whole trip, and refund it to the ways in which it was paid.
      when_to_use: The customer has given a reason, and has confirmed that they want to cancel.
      when_not_to_use: To travel on another day, use update_reservation_flights.
      do_not_use_for: Cancelling one flight or one passenger.
      usage: Insurance covers a cancellation only for health or the weather, so ask for the reason.
    input: *one_reservation
    one_at_a_time: &the_reservation "'reservation:' + args.reservation_id"
    facts:
      trip: &trip { tool: get_reservation_details, arguments: { reservation_id: args.reservation_id } }
      legs: &legs { tool: get_flight, for_each: facts.trip.flights, arguments: { flight_number: item.flight_number, date: item.date } }
      # The airline writes a time in UTC, with or without its Z.
      age: { value: "now - timestamp(facts.trip.created_at.replace('Z', '') + 'Z')" }
    checks:
      - that: "!facts.legs.exists(leg, leg.status in ['flying', 'landed'])"
        else: Part of this trip has been flown, so you cannot cancel it. Transfer the customer to a person.
      - that: >-
          facts.age <= duration('24h') || facts.legs.exists(leg, leg.status == 'cancelled')
          || facts.trip.cabin == 'business' || facts.trip.insurance == 'yes'
        else: "This {facts.trip.cabin} trip was booked at {facts.trip.created_at} without insurance, and no flight is cancelled. It cannot be cancelled."
    idempotency: { identity: [reservation_id] }
    run: { plugin: airline, http: POST /cancel_reservation }

  update_reservation_flights:
    effect: write
    tags: [paid_change]
    description:
      summary: Set the flights and the cabin of a trip. The difference in price is charged or refunded.
      when_to_use: The customer has confirmed other flights, or another cabin.
      when_not_to_use: To go somewhere else, use cancel_reservation and then book_reservation.
      do_not_use_for: Changing the cabin of only some flights.
      usage: List all flights of the trip in their order, also those that stay.
    input:
      type: object
      required: [reservation_id, cabin, flights, payment_id]
      properties: { reservation_id: *text, cabin: *cabin, flights: *flights, payment_id: *text }
    one_at_a_time: *the_reservation
    facts:
      trip: *trip
      user: &user_of_trip { tool: get_user_details, arguments: { user_id: facts.trip.user_id } }
      keeps_flights:
        value: >-
          size(args.flights) == size(facts.trip.flights)
          && facts.trip.flights.all(old, args.flights.exists(new, new.flight_number == old.flight_number && new.date == old.date))
      new_legs: { <<: *legs, for_each: args.flights, when: "!facts.keeps_flights" }
      last_stop: { value: "facts.trip.flight_type == 'round_trip' ? facts.trip.origin : facts.trip.destination" }
    checks:
      # Any trip may change its cabin, and may then change its flights. One call can do both.
      - that: facts.keeps_flights || facts.trip.cabin != 'basic_economy' || args.cabin != 'basic_economy'
        else: The flights of a basic economy trip cannot be changed, unless it moves to a higher cabin.
      - that: >-
          facts.keeps_flights || facts.new_legs[0].origin == facts.trip.origin
          && facts.new_legs[size(facts.new_legs) - 1].destination == facts.last_stop
        else: "The trip must still start in {facts.trip.origin} and end in {facts.last_stop}. List all of its flights in order."
      - that: facts.keeps_flights || facts.new_legs.exists(leg, leg.destination == facts.trip.destination)
        else: "The trip must still go to {facts.trip.destination}."
    idempotency: { idempotent: true }
    run: { plugin: airline, http: POST /update_reservation_flights }

  update_reservation_baggages:
    effect: write
    tags: [bags, paid_change]
    description:
      summary: Raise the number of checked bags. Each beyond the allowance costs 50 dollars.
      when_to_use: The customer has agreed to more luggage, and to what it costs.
      when_not_to_use: If the cabin changes too, use update_reservation_flights first, since the allowance depends on it.
      do_not_use_for: Removing bags, or adding insurance.
    input:
      type: object
      required: [reservation_id, total_baggages, nonfree_baggages, payment_id]
      properties: { reservation_id: *text, total_baggages: *count, nonfree_baggages: *count, payment_id: *text }
    one_at_a_time: *the_reservation
    facts:
      trip: *trip
      user: *user_of_trip
      bags_by_cabin: *bags_by_cabin
      free_bags:
        value: "size(facts.trip.passengers) * facts.bags_by_cabin[{'basic_economy': 0, 'economy': 1, 'business': 2}[facts.trip.cabin]]"
      paid_bags: *paid_bags
    checks:
      - that: args.total_baggages >= facts.trip.total_baggages
        else: "The trip has {facts.trip.total_baggages} bags, and none can be removed."
    idempotency: { idempotent: true }
    run: { plugin: airline, http: POST /update_reservation_baggages }

  update_reservation_passengers:
    effect: write
    description:
      summary: Replace the names and dates of birth on a reservation.
      when_to_use: A traveller's details are wrong, or someone else travels in their place.
      when_not_to_use: To seat one more person, use book_reservation.
      do_not_use_for: Taking a passenger off a trip.
    input:
      type: object
      required: [reservation_id, passengers]
      properties: { reservation_id: *text, passengers: *passengers }
    one_at_a_time: *the_reservation
    facts: { trip: *trip }
    checks:
      - that: size(args.passengers) == size(facts.trip.passengers)
        else: The number of passengers cannot be changed, not even by a person.
    idempotency: { idempotent: true }
    run: { plugin: airline, http: POST /update_reservation_passengers }

  send_certificate:
    effect: write
    description:
      summary: Give a customer a travel certificate, to make up for a cancelled or delayed flight.
      when_to_use: The customer complains of such a flight, and asks to be compensated.
      when_not_to_use: To pay a fare back, use cancel_reservation.
      do_not_use_for: A gesture that nobody asked for.
      usage: It is 100 dollars a passenger for a cancelled flight. For a delayed one it is 50, once the trip is changed or cancelled.
    input:
      type: object
      required: [user_id, amount]
      properties: { user_id: *text, amount: { type: number } }
    one_at_a_time: *the_customer
    facts:
      user: *named_user
      trips: { tool: get_reservation_details, for_each: facts.user.reservations, arguments: { reservation_id: item } }
      covered:
        value: facts.trips.filter(trip, facts.user.membership != 'regular' || trip.insurance == 'yes' || trip.cabin == 'business')
      legs: { <<: *legs, for_each: "facts.covered.map(trip, trip.flights).flatten()" }
      troubles:
        value: "facts.legs.filter(leg, leg.status in ['cancelled', 'delayed']).map(leg, {'on': leg.flight_number + leg.date, 'each': leg.status == 'cancelled' ? 100 : 50})"
      amounts:
        value: >-
          facts.covered.map(trip, facts.troubles.filter(t, trip.flights.exists(f, f.flight_number + f.date == t.on))
          .map(t, t.each * size(trip.passengers))).flatten()
    checks:
      - that: size(facts.covered) > 0
        else: A regular member who flies economy without insurance gets no certificate.
      - that: args.amount in facts.amounts
        else: "The customer's cancelled and delayed flights allow only these amounts: {facts.amounts}."
    idempotency: { identity: [user_id, amount] }
    run: { plugin: airline, http: POST /send_certificate }
