# Shows the planner how to look at data first, and how to ask when a request is unclear.
enabled: true
rounds:
  - user_query: which day in shop.csv was the best?
    state: finished
    post_list:
      - send_from: User
        send_to: Planner
        message: which day in shop.csv was the best?
      - send_from: Planner
        send_to: CodeInterpreter
        message: Load shop.csv, and show its columns and first rows.
        attachment_list:
          - &init_plan
            type: init_plan
            content: |-
              1. Load shop.csv
              2. Show its columns <sequentially depends on 1>
              3. Find the best day <interactively depends on 2>
              4. Tell the user <interactively depends on 3>
          - &plan
            type: plan
            content: |-
              1. Load shop.csv and show its columns
              2. Find the best day
              3. Tell the user
          - type: current_plan_step
            content: 1. Load shop.csv and show its columns
          - type: stop
            content: InProcess
      - send_from: CodeInterpreter
        send_to: Planner
        message: shop.csv has 31 rows, with the columns day, visitors and takings.
      - send_from: Planner
        send_to: User
        message: Is the best day the one with the most visitors, or the one with the highest takings?
        attachment_list:
          - *init_plan
          - *plan
          - type: current_plan_step
            content: 2. Find the best day
          - type: stop
            content: Clarification
