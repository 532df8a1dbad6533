"""Tune the clip range, entropy coefficient and reward shaping. Running it again adds trials."""

import optuna

import jssp_tuning
from pictures import output


def main(trials: int = 12, trial_steps: int = 200_000, workers: int = 2) -> optuna.Study:
    study = jssp_tuning.tune(
        trials,
        trial_steps=trial_steps,
        workers=workers,
        sizes=[(10, 10)],
        storage=output("studies.journal"),
        out=output("best.json"),
        report=output("study.html"),
    )
    defaults = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])[0]  # they go first
    print(f"The defaults: {defaults.value:.2f}% over the lower bound")
    print(f"The best:     {study.best_value:.2f}% with {study.best_params}")
    return study


if __name__ == "__main__":
    main()
