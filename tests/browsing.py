from itertools import combinations

MARKUP = "</text><img src=x onerror=alert(1)> & it's"


def overprinted(page, selector):
    """The pairs of visible elements that overlap on the screen."""
    boxes = page.eval_on_selector_all(
        selector, "all => all.map(one => [one.textContent, one.getBoundingClientRect().toJSON()])"
    )
    assert len(boxes) > 1
    return [
        (first, second)
        for (first, a), (second, b) in combinations(boxes, 2)
        if min(a["right"], b["right"]) - max(a["left"], b["left"]) > 0.5
        and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 0.5
    ]
