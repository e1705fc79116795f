process: fines.yaml
tz: Europe/Rome
cases:
  - name: paid on the spot
    events:
      - {type: Create Fine, data: {amount: 35}}
      - {type: Payment, data: {paymentAmount: 35}}
    now: +365d
    reached: [issued, settled]

  - name: forgetting the postage leaves a debt
    events:
      - {type: Create Fine, data: {amount: 35}}
      - {type: Send Fine, at: +30d, data: {expense: 11.4}}
      - {type: Insert Fine Notification, at: +9d}
      - {type: Payment, at: +3d, data: {paymentAmount: 35}}
    current: [received]
    reached: [issued, posted, received, part_paid]

  - name: the ninetieth day is in time, across a change of the clocks
    events:
      - {type: Create Fine, at: 2006-08-01, data: {amount: 35}}
      - {type: Send Fine, at: 2006-10-30}
    reached: [issued, posted]

  - name: posted late, appealed, and sent for collection
    events:
      - {type: Create Fine, data: {amount: 35}}
      - {type: Send Fine, at: +91d, data: {expense: 11.4}}
      - {type: Insert Fine Notification, at: +9d}
      - {type: Appeal to Judge, at: +20d}
      - {type: Add penalty, at: +40d, data: {amount: 71.5}}
      - {type: Send for Credit Collection, at: +400d}
    current: [collection]
    reached: [issued, posted, received, penalty, collection, appealed, not_posted_in_time]
