"""Train a dispatcher with MaskablePPO, and save it."""

import sb3_jssp
from comparing import beside_the_rule, gap_of
from pictures import output


def main(steps: int = 1_000_000) -> dict[str, float]:
    model = sb3_jssp.train(total_timesteps=steps)
    policy = sb3_jssp.to_policy(model)
    policy.save(output("policy.safetensors"))
    return beside_the_rule(learned=gap_of(policy))


if __name__ == "__main__":
    main()
