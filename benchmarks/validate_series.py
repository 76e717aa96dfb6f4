"""False alarms and power of `scan_series` and the monitor, the claim of Liu et al. 2015, and real records.

Usage: validate_series.py [--runs N] [--seed N] [--data DIR] [--only WORD] [--figure FILE] [PART ...]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from series_cases import KNOWN_FAULTS, SLOWING, STEADY

from foreshock import InputError
from foreshock.methods.moments import expand_moments
from foreshock.plot.style import BLUE, GREY, axes
from foreshock.series import Monitor, kendall_tau, rolling_indicators, scan_series
from foreshock.simulate.systems import cubic_moment_fold, simulate_runs, simulate_series

BIG, SMALL = 1.5**0.5, 0.1**0.5
# Each ends before its transition.
APPROACHES = {
    "harvesting, 98% of the way": ("harvesting", {"points": 450, "reach": 0.98}),
    "harvesting, 70% of the way": ("harvesting", {"points": 320, "reach": 0.7}),
    "cubic, big noise": ("cubic", {"points": 520, "reach": 0.65}),
    "hopf": ("hopf", {}),
    "ricker": ("ricker", {}),
    "network": ("network", {"points": 400}),
}


def verdicts(tables):
    results = []
    for run, table in enumerate(tables):
        try:
            results.append(scan_series(table, indicators="none", seed=run, jobs=1))
        except InputError as error:  # a very short series may seem to jump, and leave too little to test
            print(f"Run {run} was refused: {error}")
    return results


def p_values(results):
    return np.array([result.p_value for result in results])


def auc(higher, lower):
    differences = np.subtract.outer(np.asarray(higher), np.asarray(lower))
    return np.mean(differences > 0) + np.mean(differences == 0) / 2


def draws(args, name, make):
    rng = np.random.default_rng([args.seed, *name.encode()])
    return (make(rng) for _ in range(args.runs))


def chosen(args, cases):
    return {name: case for name, case in cases.items() if args.only in name}


def runs_of(args, system, **options):
    seed = args.seed + (options.get("reach") == 0)
    return simulate_runs(system, args.runs, seed=seed, **options)


def steady(args):
    pooled = []
    for name, make in chosen(args, STEADY | KNOWN_FAULTS).items():
        found = p_values(verdicts(draws(args, name, make)))
        pooled += list(found) if name in STEADY else []
        yield {"series": name, "p <= 0.05": np.mean(found <= 0.05), "p <= 0.01": np.mean(found <= 0.01)}
    if pooled:
        shares = {f"p <= {level}": np.mean(np.array(pooled) <= level) for level in (0.05, 0.01, 0.001)}
        yield {"series": "all but the known faults", **shares}


def power(args):
    for name, (system, options) in chosen(args, APPROACHES).items():
        runs = runs_of(args, system, **options)
        tipping, truth = verdicts(run.series for run in runs), runs[0].truth
        quiet = verdicts(run.series for run in runs_of(args, system, **options | {"reach": 0}))
        warned = [result for result in tipping if result.warning]
        row = {
            "system": name,
            "warned": len(warned) / len(tipping),
            "steady twin": np.mean([result.warning for result in quiet]),
            "AUC": auc(p_values(quiet), p_values(tipping)),
            "right kind": np.mean([result.kind == truth["kind"] for result in warned]),
        }
        if group := set(truth["dominant_group"]):
            found = [set(result.dominant_group) for result in warned]
            row["group overlap"] = np.mean([len(group & members) / len(group | members) for members in found])
        yield row
    for name, make in chosen(args, SLOWING).items():
        yield {"system": name, "warned": np.mean(p_values(verdicts(draws(args, name, make))) <= 0.05)}


def jumps(args):
    for system in ("harvesting", "cubic"):
        runs = [run for run in runs_of(args, system) if run.truth["jump_time"]]
        results = verdicts(run.series for run in runs)
        yield {
            "system": system,
            "jump found": np.mean([result.jump_time is not None for result in results]),
            "cut before it": np.mean([r.end < run.truth["jump_time"] for r, run in zip(results, runs, strict=True)]),
            "warned": np.mean([result.warning for result in results]),
        }


def calibration(args):
    """The indicators' p-values, the separate test of variance, and the interval of the recovery rate."""
    for name, persistence in (("AR(1), 0.6", 0.6), ("AR(1), 0.95", 0.95), ("gaps, 60% to none", 0.6)):
        results = [scan_series(table, seed=run, jobs=1) for run, table in enumerate(draws(args, name, STEADY[name]))]
        trends = pd.concat(result.trends for result in results).dropna()
        rates = pd.concat(result.recovery for result in results).dropna()
        yield {
            "series": name,
            **(trends["p_value"] <= 0.05).groupby(trends["of"]).mean().add_prefix("indicators of "),
            "variance rising": np.mean([result.variance_rising for result in results]),
            "interval covers": np.mean(
                (rates["low"] <= -np.log(persistence)) & (-np.log(persistence) <= rates["high"])
            ),
        }


def two_sigma_scores(series, sign, start=60):
    """Variance and autocorrelation in an expanding window, each in running SDs from its running mean, averaged.

    Only the past is used: the trend is an exponential average. A score must hold for two points in a row.
    The rule is told the `sign` of the change to expect in autocorrelation.
    """
    residuals = series - series.ewm(span=40).mean()
    curves = rolling_indicators(residuals, "variance,ac1", window=start // 2, expanding=True, detrend="none")
    scores = ((curves - curves.expanding().mean()) / curves.expanding().std() * [1, sign]).mean(axis=1)
    return scores.rolling(2).min().iloc[start:]


def monitor(args):
    """Each rule's first alarm before the transition. The equal rule's threshold is set on the steady twins."""
    points = 460
    for system, sign in (("harvesting", 1), ("ricker", -1)):
        groups = {
            "tipping": [run.series for run in runs_of(args, system, points=points, reach=1)],
            "steady": [run.series for run in runs_of(args, system, points=points, reach=0)],
        }
        groups["noise triples"] = [
            (table - table.mean()).mul(np.linspace(1, 3, points), axis=0) for table in groups["steady"]
        ]
        ours = {
            name: [Monitor(horizon=points, seed=run).update(table).alarm_time for run, table in enumerate(tables)]
            for name, tables in groups.items()
        }
        scores = {name: [two_sigma_scores(table, sign) for table in tables] for name, tables in groups.items()}
        rules = {"foreshock": ours}
        for rule, level in (
            ("2 sigma", 2),
            ("5% false alarms", np.quantile([s.max() for s in scores["steady"]], 0.95)),
        ):
            rules[f"{rule} (threshold {level:.2f})"] = {
                name: [(s > level).idxmax() if s.max() > level else None for s in curves]
                for name, curves in scores.items()
            }
        for rule, alarms in rules.items():
            leads = [points - time for time in alarms["tipping"] if time is not None]
            shares = {name: np.mean([time is not None for time in times]) for name, times in alarms.items()}
            yield {"system": system, "rule": rule, **shares, "median lead": np.median(leads) if leads else np.nan}


def window_moments(series):
    return pd.DataFrame(expand_moments(series.to_numpy()), series.index[9:], ["mean", "variance"])


def moments(args):
    """How well each trend tells forced from steady runs of the cubic system, cut 10 points before the jump."""
    for name, noise in (("small noise", SMALL), ("big noise", BIG)):
        forced = [run.series.iloc[: run.truth["jump_time"] - 10] for run in runs_of(args, "cubic", noise=noise)]
        twins = runs_of(args, "cubic", noise=noise, reach=0)
        quiet = [twin.series.iloc[: len(series)] for twin, series in zip(twins, forced, strict=True)]

        def trends(series):
            expanded = window_moments(series)
            scaled = expanded / expanded.diff().std()
            parts = {
                "values": rolling_indicators(series, "sd,ac1,skewness"),
                "window means": rolling_indicators(expanded["mean"], "sd,ac1,skewness"),
                "moments": rolling_indicators(scaled, "marker_index"),
            }
            taus = pd.concat({of: kendall_tau(table) for of, table in parts.items()})
            return taus.where(taus.index.get_level_values(1) != "skewness", -taus)

        high, low = (pd.DataFrame(map(trends, group)) for group in (forced, quiet))
        yield {"noise": name} | {f"{key[1]} of {key[0]}": auc(high[key], low[key]) for key in high}


def figure(args):
    """Figure 2 of Liu et al. 2015, from one run for each noise level."""
    from matplotlib.figure import Figure

    small, big = (simulate_series("cubic", noise=noise, seed=args.seed) for noise in (SMALL, BIG))
    panels = {
        "Small noise, σ = 0.1": (small, small.series["x"], 2),
        "Big noise, σ = 1.5": (big, big.series["x"], 2),
        "Window means of the big noise": (big, window_moments(big.series)["mean"], cubic_moment_fold(1.5)),
    }
    canvas = Figure(figsize=(10, 6), layout="constrained")
    for column, (title, (run, series, fold)) in zip(canvas.subplots(3, 3, sharex=True).T, panels.items(), strict=True):
        control = np.linspace(*run.truth["control"], len(run.series))
        curves = rolling_indicators(series.loc[: run.truth["jump_time"] - 10], "sd,ac1", window=100)
        for ax, (name, curve) in zip(column, {"x": series, **curves}.items(), strict=True):
            axes(ax).plot(control[curve.index], curve, color=BLUE, lw=0.9)
            ax.axvline(fold, color=GREY, ls="--", lw=1)
            ax.set_ylabel({"sd": "Standard deviation", "ac1": "Lag-1 autocorrelation"}.get(name, name))
        column[0].set_title(title, size=11)
        column[-1].set_xlabel("p")
        yield {"panel": title, "fold at p": fold, "jump at p": control[run.truth["jump_time"]]}
    if args.figure:
        canvas.savefig(args.figure, dpi=100)


def real(args):
    folder = args.data / "series"
    beats = pd.read_csv(folder / "chick_heart/series.tsv.gz", sep="\t", index_col="Beat number")
    onsets = pd.read_csv(folder / "chick_heart/transitions.tsv", sep="\t", index_col="tsid")["transition"]
    beats = beats[(beats["type"] != "pd") | (beats.index < beats["tsid"].map(onsets))]
    hearts = scan_series(beats, by=["type", "tsid"], indicators="none", jobs=1).table["p_value"]
    counts = {kind: f"{(hearts[kind] <= 0.05).sum()} of {len(hearts[kind])}" for kind in ("pd", "neutral")}
    summary = f"warned {counts['pd']}; neutral {counts['neutral']}; AUC {auc(hearts['neutral'], hearts['pd']):.3f}"
    yield {"record": f"chick heart: {summary}"}

    results = {
        path.name.split(".")[0]: scan_series(path, time="date", until="2008-09-15", jobs=1)
        for path in sorted(folder.glob("finance_2008/*.gz"))
    }
    results |= {
        path.name.split("_monthly")[0]: scan_series(path, jobs=1) for path in sorted(folder.glob("lakes*/*.gz"))
    }
    climate = folder / "paleoclimate_dakos2008/series.tsv.gz"
    results |= scan_series(climate, time="Age", value="Proxy", by="Record", until="Transition", jobs=1).results
    for name, result in results.items():
        tau, p_value = result.trends.set_index(["indicator", "of"]).loc[("marker_index", "moments")]
        yield {
            "record": name,
            "points": result.n_points,
            "variables": len(result.variables),
            "p": result.p_value,
            "kind": result.kind,
            "variance p": result.variance_p_value,
            "jump": result.jump_time,
            "moment marker tau": tau,
            "its p": p_value,
        }


PARTS = {part.__name__: part for part in (steady, power, jumps, calibration, monitor, moments, figure, real)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS), default=list(PARTS))
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="only the cases with this in their name")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--figure", type=Path, help="where to save figure 2")
    args = parser.parse_args()
    for part in args.parts:
        table = pd.DataFrame(PARTS[part](args))
        print(f"\n{part}\n{table.to_string(index=False, na_rep='', float_format='{:.3f}'.format)}", flush=True)
