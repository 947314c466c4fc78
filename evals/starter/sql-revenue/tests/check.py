import sqlite3
from pathlib import Path

database = sqlite3.connect(":memory:")
database.executescript(Path("schema.sql").read_text())
database.executescript("""
    INSERT INTO customers VALUES (1, 'Mill'), (2, 'Bakery'), (3, 'Dairy');
    INSERT INTO orders VALUES (1, 1, 'paid', 500), (2, 1, 'paid', 500), (3, 2, 'open', 70);
    INSERT INTO shipments VALUES (1, 1), (2, 1);
""")
rows = database.execute(Path("revenue.sql").read_text()).fetchall()
assert rows == [("Bakery", 0), ("Dairy", 0), ("Mill", 1000)], rows
print("Every check has run.")
