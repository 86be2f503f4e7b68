#!/usr/bin/env bash
# Visits to a physician by 4,406 people over 65: from choosing the family and k to intervals for new people.
set -euo pipefail
cd "$(dirname "$0")"
cumix=${CUMIX:-../build/cumix}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

fit() {
  "$cumix" fit data/nmes1988.csv --formula 'visits ~ health + hospital + chronic + gender + school + insurance' "$@"
}
choices() { sed -n '/^Components chosen/,/^$/p'; }

echo "=== 1. Poisson mixtures need many components to reach the long tail"
fit --family poisson -k 1:7 | choices

echo "=== 2. So do those whose weights depend on illness and insurance"
gate='~ chronic + insurance'
fit --family poisson --gate "$gate" -k 2:6 | choices

echo "=== 3. Two negative binomial components with that gate beat them all on BIC, and a third adds next to nothing"
fit --family negbinomial --gate "$gate" -k 1:3 | choices
fit --family negbinomial --gate "$gate" -k 2 --errors sandwich -o "$scratch/model.json"

echo
echo "=== 4. Does chronic illness act alike in both components?"
"$cumix" test "$scratch/model.json" 'mu[1]:chronic = mu[2]:chronic'

echo
echo "=== 5. If the model fits, its quantile residuals are standard normal"
"$cumix" predict "$scratch/model.json" data/nmes1988.csv --what residual |
  awk 'NR > 1 { n++; sum += $1; square += $1 * $1; outside += ($1 * $1 > 3.8415) }
       END { printf "mean %.3f, sd %.3f, %.1f%% beyond 1.96\n", sum / n, sqrt(square / n - (sum / n) ^ 2), 100 * outside / n }'

echo
echo "=== 6. The visits to expect of three new people"
cat >"$scratch/new.csv" <<'CSV'
health,hospital,chronic,gender,school,insurance
excellent,0,0,male,8,no
average,0,2,female,12,yes
poor,2,4,female,12,yes
CSV
"$cumix" predict "$scratch/model.json" "$scratch/new.csv" --what quantile:0.5,interval:0.9,mean | paste -d, "$scratch/new.csv" -
