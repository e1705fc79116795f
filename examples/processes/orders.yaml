# An order is paid when its payments cover its amount, in any number of parts.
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
  - name: cancelled
    when: seen("cancelled")
    final: true
  - name: late
    when: elapsed(entered("paid"), 48h) and not reached("shipped") and not reached("cancelled")
    flag: true
    sticky: true
    hint: Ask the warehouse where the parcel is.
require:
  - sum(refunded) <= sum(paid)
