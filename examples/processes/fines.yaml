# For the public log "Road Traffic Fine Management Process" by M. de Leoni and
# F. Mannhardt: https://doi.org/10.4121/uuid:270fd440-1057-4fb9-89a9-b699b47990f5
# Import it with --tz Europe/Rome.
name: traffic fines
stages:
  - name: issued
    when: seen("Create Fine")
  - name: posted
    after: [issued]
    when: seen("Send Fine")
  - name: received
    after: [posted]
    when: seen("Insert Fine Notification")
  - name: penalty
    after: [received]
    when: seen("Add penalty")
  - name: collection
    after: [penalty]
    when: seen("Send for Credit Collection")
  - name: settled    # a penalty raises amount, and postage adds an expense
    after: [issued]
    when: count("Payment") > 0 and amount + sum(expense) - sum(paymentAmount) <= 0
    final: true
  - name: part_paid
    when: count("Payment") > 0 and not reached("settled")
    flag: true
  - name: appealed
    when: seen("Insert Date Appeal to Prefecture") or seen("Appeal to Judge")
    flag: true
  - name: not_posted_in_time
    after: [issued]
    when: elapsed(first("Create Fine"), 90d) and not (reached("posted") or reached("settled"))
    flag: true
    sticky: true
