name: Orders
stages:
  - name: placed
    when: seen("placed")
  - name: paid
    after: [placed]
    when: sum(paid) >= amount
    hint: The customer gets a reminder after an hour.
  - name: packed
    after: [paid]
    when: seen("packed")
  - name: shipped
    after: [packed]
    when: seen("shipped")
  - name: delivered
    after: [shipped]
    when: seen("delivered")

  - name: cancelled
    when: seen("cancelled")
    final: true
  - name: refunded
    after: [shipped]
    when: seen("refunded")
    final: true

  # Shipping afterwards does not clear the mark.
  - name: late
    when: elapsed(entered("paid"), 24h) and not reached("shipped")
    flag: true
    sticky: true
    hint: Ask the warehouse where the parcel is.
  - name: slow delivery
    when: elapsed(entered("shipped"), 3d) and not reached("delivered")
    flag: true
    hint: Open a claim with the carrier.
  - name: card declined
    when: seen("payment_failed") and not reached("paid") and not reached("cancelled")
    flag: true
    hint: Offer another way to pay.
