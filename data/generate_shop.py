"""Write the tutorial's shop, `products.csv` and `orders.csv`. The products and the orders are synthetic.

Each customer has two hobbies. An order starts with a product for one of them, and often adds what goes with it.
"""

import csv
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

FOLDER = Path(__file__).parent
SEED = 1
CUSTOMERS = 150
ORDERS = 600
OPENING = datetime(2025, 1, 1, 9)
MINUTES_BETWEEN_ORDERS = (60, 800)

GUEST_CHANCE = 0.15
CANCELLED_CHANCE = 0.04
MAIN_HOBBY_CHANCE = 0.75
COMPANION_CHANCE = 0.6
IMPULSE_CHANCE = 0.2
SHIPPING_CHANCE = 0.25


@dataclass(frozen=True)
class Product:
    code: str
    name: str
    category: str
    companions: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()

    def titles_by_sku(self) -> dict[str, str]:
        if not self.variants:
            return {self.code: self.name}
        return {f"{self.code}-{variant.upper()}": f"{self.name}, {variant}" for variant in self.variants}


# Within a category, the earlier products sell better.
PRODUCTS = [
    Product("BEANS", "Coffee beans", "Coffee", ("FILTERS",), ("light", "medium", "dark")),
    Product("DRIPPER", "Pour-over dripper", "Coffee", ("FILTERS", "CARAFE"), ("white", "black")),
    Product("MUG", "Stoneware mug", "Coffee", (), ("blue", "green", "sand")),
    Product("GRINDER", "Hand grinder", "Coffee", ("BEANS", "CANISTER")),
    Product("MOKA", "Moka pot", "Coffee", ("CUPS", "FROTHER")),
    Product("FILTERS", "Paper filters", "Coffee"),
    Product("KETTLE", "Gooseneck kettle", "Coffee", ("DRIPPER",)),
    Product("CARAFE", "Glass carafe", "Coffee"),
    Product("CUPS", "Espresso cups", "Coffee"),
    Product("FROTHER", "Milk frother", "Coffee"),
    Product("CANISTER", "Airtight canister", "Coffee"),
    Product("SENCHA", "Sencha green tea", "Tea", ("CADDY",), ("100g", "250g")),
    Product("TEAPOT", "Cast-iron teapot", "Tea", ("TRIVET", "STRAINER"), ("black", "red")),
    Product("ASSAM", "Assam black tea", "Tea", ("STRAINER",), ("100g", "250g")),
    Product("MATCHA", "Matcha powder", "Tea", ("WHISK", "BOWL")),
    Product("OOLONG", "Oolong tea", "Tea", ("CADDY",)),
    Product("STRAINER", "Tea strainer", "Tea"),
    Product("CADDY", "Tea caddy", "Tea"),
    Product("WHISK", "Bamboo whisk", "Tea"),
    Product("BOWL", "Matcha bowl", "Tea"),
    Product("TRIVET", "Cork trivet", "Tea"),
    Product("FLOUR", "Bread flour", "Baking", ("YEAST",), ("white", "rye", "spelt")),
    Product("BASKET", "Proofing basket", "Baking", ("LAME", "SCRAPER"), ("round", "oval")),
    Product("TIN", "Loaf tin", "Baking", ("RACK", "FLOUR")),
    Product("APRON", "Linen apron", "Baking", ("GLOVES",), ("gray", "navy")),
    Product("YEAST", "Dried yeast", "Baking"),
    Product("LAME", "Scoring blade", "Baking"),
    Product("SCRAPER", "Dough scraper", "Baking"),
    Product("RACK", "Cooling rack", "Baking"),
    Product("GLOVES", "Oven gloves", "Baking"),
    Product("SEEDS", "Herb seeds", "Garden", ("SOIL", "LABELS"), ("basil", "mint", "thyme")),
    Product("POT", "Terracotta pot", "Garden", ("SAUCER", "SOIL"), ("small", "large")),
    Product("CAN", "Watering can", "Garden", ("FEED",)),
    Product("SNIPS", "Herb snips", "Garden", ("TWINE",)),
    Product("SOIL", "Potting soil", "Garden"),
    Product("SAUCER", "Pot saucer", "Garden"),
    Product("LABELS", "Plant labels", "Garden"),
    Product("FEED", "Plant feed", "Garden"),
    Product("TWINE", "Jute twine", "Garden"),
]
PRODUCTS_BY_CODE = {product.code: product for product in PRODUCTS}
CATEGORIES = sorted({product.category for product in PRODUCTS})


def catalog_rows() -> Iterator[list[str]]:
    for product in PRODUCTS:
        group = product.code if product.variants else ""
        for sku, title in product.titles_by_sku().items():
            yield [sku, title, product.category, group]


def fill_basket(category: str, rng: random.Random) -> list[str]:
    """Return the SKUs of one order that starts in this category."""
    shelf = [product for product in PRODUCTS if product.category == category]
    appeal = [1 / (place + 2) for place in range(len(shelf))]
    (first,) = rng.choices(shelf, appeal)
    products = [first]
    for code in first.companions:
        if rng.random() < COMPANION_CHANCE:
            products.append(PRODUCTS_BY_CODE[code])
    if rng.random() < IMPULSE_CHANCE:
        products.append(rng.choice(shelf))
    skus = [rng.choice(list(product.titles_by_sku())) for product in dict.fromkeys(products)]
    if rng.random() < SHIPPING_CHANCE:
        skus.append("SHIPPING")
    return skus


def order_rows(rng: random.Random) -> Iterator[list[object]]:
    hobbies = {customer: rng.sample(CATEGORIES, 2) for customer in range(1, CUSTOMERS + 1)}
    time = OPENING
    for order in range(1001, 1001 + ORDERS):
        time += timedelta(minutes=rng.randint(*MINUTES_BETWEEN_ORDERS))
        customer = rng.randint(1, CUSTOMERS)
        main_hobby, other_hobby = hobbies[customer]
        category = main_hobby if rng.random() < MAIN_HOBBY_CHANCE else other_hobby
        buyer = "" if rng.random() < GUEST_CHANCE else customer
        status = "cancelled" if rng.random() < CANCELLED_CHANCE else "paid"
        for sku in fill_basket(category, rng):
            quantity = 1 if sku == "SHIPPING" else rng.choice([1, 1, 1, 1, 2])
            yield [order, f"{time:%Y-%m-%d %H:%M}", status, buyer, sku, quantity]


def write_csv(name: str, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    with (FOLDER / name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def main() -> None:
    write_csv("products.csv", ["sku", "name", "category", "parent_sku"], catalog_rows())
    header = ["order_id", "created_at", "status", "customer_id", "sku", "quantity"]
    write_csv("orders.csv", header, order_rows(random.Random(SEED)))


if __name__ == "__main__":
    main()
