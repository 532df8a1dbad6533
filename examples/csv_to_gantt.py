"""From a planner's table to a checked schedule, a workbook and a Gantt chart."""

from pathlib import Path

import jssp
from pictures import output

WORKSHOP = Path(__file__).with_name("workshop.csv")


def main(time_limit: float = 1) -> jssp.Verdict:
    shop = jssp.read(WORKSHOP)
    result = jssp.solve(shop, time_limit=time_limit)
    for name in ("plan.xlsx", "plan.html", "plan.png"):
        jssp.write(result, output(name))
        print(f"Wrote {output(name)}")
    rule = jssp.solve(shop, "fifo")
    print(f"{result.makespan} hours, against {rule.makespan} for first come, first served.")
    print(f"No plan can take less than {result.lower_bound}.")
    return jssp.check(shop, output("plan.xlsx"))


if __name__ == "__main__":
    main()
