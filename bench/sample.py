"""A small stock list, for the demo to type into."""

from dataclasses import dataclass


@dataclass
class Item:
    name: str
    price: float
    quantity: int


class Inventory:
    def __init__(self) -> None:
        self.items: dict[str, Item] = {}

    def add(self, item: Item) -> None:
        if item.name in self.items:
            raise ValueError(f"{item.name} already exists")
        self.items[item.name] = item

    def remove(self, name: str) -> None:
        if name not in self.items:
            raise ValueError(f"{name} does not exist")
        del self.items[name]

    def total_value(self) -> float:
        return sum(item.price * item.quantity for item in self.items.values())
