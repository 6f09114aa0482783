"""The papers' tables and figures, from the finished runs."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

LABELS = {"papers": "papers' protocol: true low frequencies given", "real": "real protocol"}


def grouped(rows, *keys):
    groups = defaultdict(list)
    for entry in rows:
        groups[tuple(entry[key] for key in keys)].append(entry)
    return groups


def table(title, names, lines):
    rows = [names, ["---"] * len(names), *lines]
    return f"## {title}\n\n" + "".join("| " + " | ".join(map(str, cells)) + " |\n" for cells in rows) if lines else ""


def mean(rows, method, name="psnr"):
    return float(np.mean([entry[name] for entry in rows if entry["method"] == method] or [np.nan]))


def sensing_tables(rows):
    """CS Tables 3–8."""
    for (protocol, sensor), part in grouped(rows, "protocol", "sensor").items():
        lines = [
            [
                *(value or "none" for value in key),
                *(f"{mean(group, method):.2f}" for method in ("csc4d", "ssr")),
                f"{mean(group, 'csc4d') - mean(group, 'ssr'):+.2f}",
                *(f"{mean(group, method, 'ssim'):.3f}" for method in ("csc4d", "ssr")),
                f"{np.std([entry['psnr'] for entry in group if entry['method'] == 'csc4d']):.2f}",
                len(grouped(group, "repeat")),
            ]
            for key, group in grouped(part, "video", "noise", "shots").items()
        ]
        names = [
            "Video",
            "Noise",
            "Shots",
            "csc4d, dB",
            "ssr, dB",
            "Margin",
            "csc4d SSIM",
            "ssr SSIM",
            "Deviation, dB",
            "Repeats",
        ]
        yield table(f"{sensor}, {LABELS[protocol]}", names, lines)


def margins(rows):
    """The least, mean and greatest margin of csc4d over ssr, across videos and shots."""
    lines = []
    for key, part in grouped(rows, "protocol", "sensor", "noise").items():
        groups = grouped(part, "video", "shots").values()
        gains, sharper = ([mean(g, "csc4d", name) - mean(g, "ssr", name) for g in groups] for name in ("psnr", "ssim"))
        spread = (f"{value:+.1f}" for value in (min(gains), np.mean(gains), max(gains)))
        lines.append([*(value or "none" for value in key), *spread, f"{sum(s > 0 for s in sharper)} of {len(sharper)}"])
    return table(
        "Margins over ssr, in dB", ["Protocol", "Sensor", "Noise", "Least", "Mean", "Greatest", "Higher SSIM"], lines
    )


def panels(rows, path, draw, labels):
    """Draw one panel for each protocol."""
    if parts := grouped(rows, "protocol"):
        figure = Figure((6 * len(parts), 4.5), layout="constrained")
        for axes, ((protocol,), part) in zip(
            figure.subplots(1, len(parts), squeeze=False)[0], parts.items(), strict=True
        ):
            draw(axes, part)
            axes.set(title=LABELS[protocol], xlabel=labels[0], ylabel=labels[1])
            if axes.get_legend_handles_labels()[0]:
                axes.legend(fontsize="x-small")
        figure.savefig(path, dpi=120)


def draw_noise(name):
    def draw(axes, rows):
        for colour, (key, part) in enumerate(grouped(rows, "sensor", "shots").items()):
            levels = grouped(part, "noise")
            for method, style in (("csc4d", "o-"), ("ssr", "s--")):
                values = [mean(group, method, name) for group in levels.values()]
                axes.plot(
                    [noise for (noise,) in levels],
                    values,
                    style,
                    color=f"C{colour}",
                    label=f"{method}, {key[0]}, {key[1]} shots",
                )
        axes.tick_params("x", labelrotation=30)

    return draw


def draw_sparsity(axes, rows):
    for colour, ((video,), part) in enumerate(grouped(rows, "video").items()):
        curves = [("sparsity", "psnr", "o-", "csc4d, fullest map"), ("total", "psnr", "o:", "csc4d, all maps")]
        for x, y, style, label in [*curves, ("total", "dct at total", "s--", "ssr")]:
            axes.semilogx(
                [100 * e[x] for e in part], [e[y] for e in part], style, color=f"C{colour}", label=f"{video}: {label}"
            )


def write(rows, folder):
    found = defaultdict(list, {name: part for (name,), part in grouped(rows, "experiment").items()})
    sensing, methods = found["sensing"] + found["noise"], ("csc4d", "ssr", "bicubic", "tight")
    bases = [f"{basis} at {measure}" for measure in ("sparsity", "total") for basis in ("dct", "wavelet")]
    sparsity = [
        [
            e["protocol"],
            e["video"],
            e["penalty"],
            f"{e['sparsity']:.2%}",
            f"{e['total']:.2%}",
            *(f"{e[k]:.1f}" for k in ("psnr", *bases)),
        ]
        for e in found["sparsity"]
    ]
    upscaling = [
        [*key, *(f"{mean(group, m):.2f} ({mean(group, m, 'ssim'):.3f})" for m in methods)]
        for key, group in grouped(found["upscaling"], "video", "size").items()
    ]
    starts = []
    for key, part in grouped(found["starts"], "protocol", "video").items():
        costs, scores = [e["cost"][-1] for e in part], [e["psnr"] for e in part]
        starts.append(
            [*key, len(part), f"{np.std(costs) / np.mean(costs):.1%}", f"{min(scores):.2f} to {max(scores):.2f}"]
        )
    tables = [
        margins(sensing),
        *sensing_tables(sensing),
        table(
            "PSNR against sparsity",
            ["Protocol", "Video", "λ", "Fullest map", "All maps", "csc4d, dB", *bases],
            sparsity,
        ),
        table("Super-resolution by 2: dB (SSIM)", ["Video", "Size", *methods], upscaling),
        table("Random starts", ["Protocol", "Video", "Starts", "Deviation of the final cost", "PSNR, dB"], starts),
    ]
    (folder / "tables.md").write_text("# The papers' experiments\n\n" + "\n".join(filter(None, tables)), "utf-8")
    for name in ("psnr", "ssim"):
        panels(found["noise"], folder / f"noise-{name}.png", draw_noise(name), ("noise and SNR", name.upper()))
    panels(found["sparsity"], folder / "sparsity.png", draw_sparsity, ("non-zeros, % of voxels", "PSNR, dB"))
    curve = lambda axes, part: axes.semilogy(np.mean([e["cost"] for e in part], axis=0))  # noqa: E731
    panels(found["starts"], folder / "cost.png", curve, ("iteration", "mean cost, as λ falls"))
    spread = lambda axes, part: axes.hist([e["cost"][-1] for e in part])  # noqa: E731
    panels(found["starts"], folder / "starts.png", spread, ("final cost", "starts"))
