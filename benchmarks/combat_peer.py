"""Times neuroCombat on a saved table: `combat_peer.py TABLE.npz PRIOR`."""

import contextlib
import io
import json
import sys
import time

import numpy as np
import pandas as pd
from neuroCombat import neuroCombat

table, parametric = np.load(sys.argv[1]), sys.argv[2] == "parametric"
values, sites = table["values"].T, pd.DataFrame({"site": table["site"]})
times = []
for _ in range(3 if parametric else 1):
    started = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        neuroCombat(values, sites, "site", parametric=parametric)
    times.append(time.process_time() - started)
print(json.dumps(min(times)))
