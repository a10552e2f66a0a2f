"""Something to profile: makes up orders, then sorts, encodes, decodes and searches them."""

import json
import random
import re
from collections import Counter

ORDER_COUNT = 200_000
FRUITS = ["apple", "cherry", "fig", "lemon", "mango", "pear", "plum", "quince"]


def make_orders() -> list[dict[str, object]]:
    dice = random.Random(1)
    return [
        {"id": number, "fruit": dice.choice(FRUITS), "price": dice.random() * 100}
        for number in range(ORDER_COUNT)
    ]


def main() -> None:
    orders = sorted(make_orders(), key=lambda order: str(order["price"]))
    text = json.dumps(orders)
    assert json.loads(text) == orders
    fruit, count = Counter(re.findall(r'"fruit": "(\w+)"', text)).most_common(1)[0]
    print(f"{len(orders):,} orders in {len(text):,} bytes of JSON; {count:,} are for {fruit}")


if __name__ == "__main__":
    main()
