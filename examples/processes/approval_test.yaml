process: approval.yaml
cases:
  - name: a second person approves, and it is paid once
    events:
      - {type: requested, actor: clerk, data: {amount: 900}}
      - {type: approved, actor: approver-1, data: {approved: 900}}
      - {type: paid}
      - {type: paid, refused: true}
    current: [paid]

  - name: nobody approves their own request
    events:
      - {type: requested, actor: approver-1, data: {amount: 900}}
      - {type: approved, actor: approver-1, data: {approved: 900}}
      - {type: paid, refused: true}
    current: [requested]

  - name: a colleague without the role cannot approve
    events:
      - {type: requested, actor: clerk, data: {amount: 900}}
      - {type: approved, actor: intern, data: {approved: 900}}
    current: [requested]

  - name: raising the amount voids the approval
    events:
      - {type: requested, actor: clerk, data: {amount: 900}}
      - {type: approved, actor: approver-1, data: {approved: 900}}
      - {type: amended, actor: clerk, data: {amount: 9000}}
      - {type: paid, refused: true}
    current: [requested]

  - name: a rejection stops the payment
    events:
      - {type: requested, actor: clerk, data: {amount: 900}}
      - {type: approved, actor: approver-1, data: {approved: 900}}
      - {type: rejected, actor: approver-2, data: {rejection: duplicate invoice}}
      - {type: paid, refused: true}
    current: [rejected]
