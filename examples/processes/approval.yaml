# Four eyes: whoever last set the amount cannot be the one who approves it.
# An approval names its amount, so changing the amount needs a new approval.
name: payment approval
roles:
  approver: [approver-1, approver-2]
stages:
  - name: requested
    when: amount > 0
  - name: approved
    after: [requested]
    when: approved == amount and by(approved, "approver") and separate(amount, approved)
    hint: An approver other than the requester must confirm the amount.
  - name: paid
    after: [approved]
    when: seen("paid")
    final: true
  - name: rejected
    when: by(rejection, "approver")
    final: true
require:
  - not seen("paid") or (reached("approved") and not reached("rejected"))
  - count("paid") <= 1
