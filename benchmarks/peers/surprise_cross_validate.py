"""`surprise_cross_validate.py RATINGS`: five-fold errors of KNNWithMeans on Pearson similarity."""

import sys

from surprise import Dataset, KNNWithMeans, Reader
from surprise.model_selection import KFold, cross_validate

data = Dataset.load_from_file(sys.argv[1], Reader("ml-100k"))
model = KNNWithMeans(k=80, sim_options={"name": "pearson"}, verbose=False)
errors = cross_validate(model, data, cv=KFold(5, random_state=0))
print(f"RMSE {errors['test_rmse'].mean():.3f}, MAE {errors['test_mae'].mean():.3f}")
