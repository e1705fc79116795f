name: orders
stages:
  - name: placed
    when: seen("placed")
  - name: paid
    after: [placed]
    when: sum(paid) >= amount
  - name: shipped
    after: [paid]
    when: seen("shipped")
  - name: delivered
    after: [shipped]
    when: seen("delivered")

  # A cancelled order is nowhere else, however far it had come.
  - name: cancelled
    when: seen("cancelled")
    final: true

  # The warehouse has two days from payment. Shipping afterwards does not clear the mark.
  - name: late
    when: elapsed(entered("paid"), 48h) and not reached("shipped")
    flag: true
    sticky: true
    hint: Ask the warehouse where the parcel is.
