"""Markdown tables, and the verdict on a target."""


def show(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print(f"{title}\n")
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n")


def verdict(met):
    return "met" if met else "**short**"


def faster(stock, ours, at_least=None):
    """The cells for ratio, target and result."""
    target = [f"{at_least}x faster", verdict(stock / ours >= at_least)] if at_least else ["", ""]
    return [f"{stock / ours:,.1f}x faster", *target]


def costs(base, ours, at_most):
    """The cells for ratio, target and result."""
    return [f"{ours / base:.2f}x", f"at most {at_most}x", verdict(ours / base <= at_most)]


def ms(seconds):
    value = seconds * 1000
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f} ms"


def size(count):
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:,.1f} kB"
