"""A made-up shop of accounts, merchants and dated payments, as tables and as graphs."""

from pathlib import Path

import dgl
import numpy as np
import pandas as pd
import torch


def shop_tables(accounts=120, merchants=30, payments=1200, seed=0):
    """A payment is fraud by its merchant, whose table does not tell. An account is risky by where it pays."""
    rng = np.random.default_rng(seed)
    is_bad, is_risky = np.arange(merchants) % 3 == 0, rng.random(accounts) < 0.4
    payer = rng.integers(accounts, size=payments)
    at_bad = rng.random(payments) < np.where(is_risky[payer], 0.8, 0.05)
    payee = np.where(at_bad, *(rng.choice(np.flatnonzero(each), payments) for each in (is_bad, ~is_bad)))
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(rng.integers(300, size=payments)), "D")
    return {
        "accounts": pd.DataFrame(
            {
                "account_id": range(accounts),
                "age": rng.integers(18, 80, accounts),
                "plan": rng.choice(["basic", "gold"], accounts),
                "risky": np.where(is_risky, "yes", "no"),
            }
        ),
        "merchants": pd.DataFrame(
            {"merchant_id": range(merchants), "name": [f"M{k}" for k in range(merchants)]}
        ),
        "payments": pd.DataFrame(
            {
                "account_id": payer,
                "merchant_id": payee,
                "date": days.strftime("%Y-%m-%d"),
                "amount": rng.lognormal(3, 1, payments).round(2),
                "is_fraud": (at_bad ^ (rng.random(payments) < 0.03)).astype(int),
            }
        ),
    }


def write_tables(folder, tables, **options):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(Path(folder, f"{name}.csv"), index=False, **options)
    return str(folder)


def shop_graph(tables):
    """With each relation both ways, as DGL's users keep them."""
    ends = tuple(torch.tensor(tables["payments"][name].to_numpy()) for name in ("account_id", "merchant_id"))
    graph = dgl.heterograph(
        {("account", "pays", "merchant"): ends, ("merchant", "paid_by", "account"): ends[::-1]},
        {"account": len(tables["accounts"]), "merchant": len(tables["merchants"])},
    )
    graph.nodes["account"].data["feat"] = torch.tensor(tables["accounts"][["age"]].to_numpy()).float()
    return graph
