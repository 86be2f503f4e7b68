#!/usr/bin/env bash
# Fits the models of Gruen and Leisch's papers on FlexMix, and prints the published figures beside each fit.
# Log-likelihoods here are a little higher: cumix goes on to the maximum, and does not correct sigma for degrees of freedom.
set -euo pipefail
cd "$(dirname "$0")"
cumix=${CUMIX:-../build/cumix}

npreg() {
  "$cumix" fit data/npreg.csv -k 2 --formula 'yn ~ x + I(x^2)' "$@" --formula 'yp ~ x' --family poisson
}

echo "=== NPreg: a normal and a Poisson response"
echo "Published: log-likelihood -1044.768, df 13, BIC 2158.414, sizes 96 and 104;"
echo "in one component 14.58965 (1.24635), 9.91572 (0.55294), -0.97578 (0.05201)."
echo
npreg

echo
echo "=== The same, with a line through the origin in one component"
echo "Published: BIC 2149.956."
echo
npreg --param 'mu[2] ~ 0 + x'

echo
echo "=== Patents: Poisson experts"
echo "Published: log-likelihoods -218.4911, -197.6752, -193.8785 and -192.6904 for k = 2 to 5; BIC picks 3."
echo "At k = 4 and 5 cumix finds higher maxima."
echo
"$cumix" fit data/patent.csv --formula 'Patents ~ lgRD' --family poisson --gate '~ RDS' -k 2:5
