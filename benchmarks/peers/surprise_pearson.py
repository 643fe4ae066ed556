"""`surprise_pearson.py RATINGS USER...`: print as JSON each user's Pearson similarity to every other."""

import json
import sys

from surprise import Dataset, KNNBasic, Reader

data = Dataset.load_from_file(sys.argv[1], Reader("ml-100k")).build_full_trainset()
matrix = KNNBasic(sim_options={"name": "pearson"}, verbose=False).fit(data).sim


def similarities(user: str) -> dict[str, float]:
    inner = data.to_inner_uid(user)
    return {data.to_raw_uid(other): matrix[inner, other] for other in data.all_users() if other != inner}


json.dump({user: similarities(user) for user in sys.argv[2:]}, sys.stdout)
