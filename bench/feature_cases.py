"""What features.py times, and the peers that can do the same."""

import os
from dataclasses import dataclass, field

from feature_data import COVARIATES, LINEAR, VECTOR, Source


@dataclass(frozen=True)
class Peer:
    """An R expression on the data frame d, with its packages; or else a function of feature_peers.py."""

    name: str
    packages: str = ""
    call: str = ""


@dataclass(frozen=True)
class Case:
    name: str
    source: Source = field(default_factory=Source)
    options: dict[str, str] = field(default_factory=dict)  # Where they differ from the source's.
    peers: tuple[Peer, ...] = ()
    comparable: bool = True  # Whether the peers report the same likelihood.
    work: str = "fit"  # Or read, design, predict, simulate or report.
    argument: str = "-"

    @property
    def settings(self) -> dict[str, str]:
        source = self.source
        settings = {"formula": source.formula, "family": source.family, "k": str(source.k), "gate": source.gate}
        settings |= ({"inflate": "0"} if source.inflate else {}) | ({"group": "id"} if source.group else {})
        return settings | self.options


def flexmix(formula: str = f"y ~ {LINEAR}", more: str = "", k: int = 2) -> tuple[Peer, ...]:
    return (Peer("flexmix", "flexmix mgcv", f"flexmix({formula}, data = d, k = {k}{', ' * bool(more)}{more})"),)


def in_r(name: str, packages: str, call: str) -> tuple[Peer, ...]:
    return (Peer(name, packages, call),)


def in_python(name: str, function: str) -> tuple[Peer, ...]:
    return (Peer(name, call=function),)


SPARSE = "x <- sparse.model.matrix(~ x1 + factor(h), d); solve(crossprod(x), crossprod(x, d$y))"
CORES = len(os.sched_getaffinity(0))
EXPERTS = Source(k=3, gate="~ x1 + x2 + x3")
GATE = "concomitant = FLXPmultinom(~ x1 + x2 + x3)"
COUNTS = f"cbind(y, n - y) ~ {LINEAR}"
MATRIX = "as.matrix(d[paste0('x', 1:7)])"
CURVE = "y ~ x1 + I(3 * sin(7 * u))"
SURFACE = "y ~ I(4 * sin(5 * u) * cos(4 * v))"
TERMS = "y ~ poly(x1, 3) + x2 * factor(g) + log(u) + x3:x4"
PEERLESS = ["laplace", "logistic", "cauchy", "gumbel", "student_t", "inverse_gamma", "inverse_gaussian", "weibull"]
PEERLESS += ["chi_squared", "exponential", "pareto", "half_normal", "half_cauchy", "beta", "geometric", "negbinomial"]


def families() -> list[Case]:
    cases = [
        Case("normal", peers=flexmix() + in_r("mixtools", "mixtools", f"regmixEM(d$y, {MATRIX})")),
        Case("lognormal", Source("lognormal"), peers=flexmix(f"log(y) ~ {LINEAR}"), comparable=False),
        Case("poisson", Source("poisson"), peers=flexmix(more="model = FLXMRglm(family = 'poisson')")),
        Case("gamma", Source("gamma")),  # That of flexmix has the inverse link, and finds no start on these data.
        Case("binomial", Source("binomial", 2, COUNTS), peers=flexmix(COUNTS, "model = FLXMRglm(family = 'binomial')")),
        Case(
            "bernoulli",
            Source("bernoulli", group=True),
            peers=flexmix(f"cbind(y, 1 - y) ~ {LINEAR} | id", "model = FLXMRglm(family = 'binomial')"),
        ),
        Case("beta_binomial", Source("beta_binomial", 2, COUNTS)),
        *(Case(name, Source(name)) for name in PEERLESS),
    ]
    vector = {name: Source(name, 3, f"{VECTOR} ~ 1") for name in ("mvnormal", "mvt", "mvbernoulli", "mvpoisson", "vmf")}
    cases += [
        Case(f"mvnormal, {kind}", vector["mvnormal"], {"covariance": kind}, in_python("scikit-learn", f"gmm_{kind}"))
        for kind in ("full", "diagonal")
    ]
    drivers = {"mvbernoulli": "FLXMCmvbinary", "mvpoisson": "FLXMCmvpois"}
    cases += [Case(n, vector[n], peers=flexmix(f"{VECTOR} ~ 1", f"model = {drivers[n]}()", 3)) for n in drivers]
    cases += [Case(name, vector[name]) for name in ("mvt", "vmf")]
    return [*cases, Case("multinomial", Source("multinomial", 3, f"{VECTOR} ~ 1"))]


def terms() -> list[Case]:
    def bam(formula: str) -> tuple[Peer, ...]:
        return in_r("mgcv", "mgcv", f"bam({formula}, data = d, discrete = TRUE, nthreads = {CORES})")

    def glmnet(alpha: int) -> tuple[Peer, ...]:
        return in_r("glmnet", "glmnet", f"glmnet({MATRIX}, d$y, 'poisson', alpha = {alpha})")

    one, curve, levels = Source(k=1), Source(k=1, formula=CURVE), Source(k=1, formula="y ~ x1 + I(3 * sin(h))")
    listed = ", ".join(COVARIATES)
    spline = "s(u, bs = 'ps', k = 20)"
    return [
        Case("one normal", one, peers=in_r("lm", "", f"lm(y ~ {LINEAR}, d)") + in_python("scikit-learn", "linear")),
        Case("one bernoulli", Source("bernoulli", 1), peers=in_python("scikit-learn", "logistic")),
        Case("experts", EXPERTS, peers=flexmix(more=GATE, k=3)),
        Case("scale", options={"param": "sigma ~ x1 + x2 + x3"}),
        Case("factors and poly", Source(formula=TERMS), peers=flexmix(TERMS)),
        Case(
            "shared",
            options={"formula": "y ~ x1 + x2 + x3 + x4 + shared(x5 + x6 + x7)"},
            peers=flexmix("y ~ x1 + x2 + x3 + x4", "model = FLXMRglmfix(fixed = ~ x5 + x6 + x7)"),
        ),
        Case("groups", Source(group=True), peers=flexmix(f"y ~ {LINEAR} | id")),
        Case("weights", options={"weights": "w"}, peers=flexmix(more="weights = ~ as.integer(w)")),
        Case(
            "point mass",
            Source("poisson", 1, gate="~ x1 + x2", inflate=True),
            peers=in_r("pscl", "pscl", f"zeroinfl(y ~ {LINEAR} | x1 + x2, d)"),
        ),
        Case("covariate density", options={"covariate_density": "x1 + x2"}),
        Case("s", curve, {"formula": "y ~ x1 + s(u)"}, bam(f"y ~ x1 + {spline}")),
        Case(
            "s, mixture",
            Source(formula=CURVE),
            {"formula": "y ~ x1 + s(u)"},
            flexmix(f"y ~ x1 + {spline}", "model = FLXMRmgcv()"),
        ),
        Case("te", Source(k=1, formula=SURFACE), {"formula": "y ~ te(u, v)"}, bam("y ~ te(u, v, bs = 'ps', k = 7)")),
        Case("ti", Source(k=1, formula=SURFACE), {"formula": "y ~ s(u) + s(v) + ti(u, v)"}),
        Case("s, cyclic", curve, {"formula": 'y ~ x1 + s(u, bs = "cp")'}, bam("y ~ x1 + s(u, bs = 'cp', k = 20)")),
        Case("kernel", Source(formula=CURVE), {"formula": "y ~ x1 + kernel(u)"}),
        Case("large factor", levels, {"formula": "y ~ x1 + factor(h)"}, in_r("Matrix", "Matrix", SPARSE)),
        Case(
            "ri",
            levels,
            {"formula": "y ~ x1 + ri(h)"},
            in_r("lme4", "lme4", "lmer(y ~ x1 + (1 | h), d)"),
            comparable=False,
        ),
        Case("lasso", Source("poisson", 1), {"formula": f"y ~ lasso({listed})"}, glmnet(1)),
        Case("ridge", Source("poisson", 1), {"formula": f"y ~ ridge({listed})"}, glmnet(0)),
        Case("lasso, mixture", options={"formula": f"y ~ lasso({listed})"}),
        Case("group_lasso", Source(formula=TERMS), {"formula": "y ~ x1 + x2 + group_lasso(factor(g))"}),
        Case("network, 5 epochs", options={"formula": f"y ~ f({listed})", "network": "f=24,24", "epochs": "5"}),
    ]


def solvers() -> list[Case]:
    classify = {"em": "weighted", "plain_em": "weighted", "cem": "CEM", "sem": "SEM"}
    cases = [
        Case(
            name,
            options={"solver": name},
            peers=flexmix(more=f"control = list(classify = '{kind}')"),
            comparable=name != "cem",
        )
        for name, kind in classify.items()
    ]
    cases += [Case(name, options={"solver": name}) for name in ("smem", "lbfgs", "cg", "descent", "trust_region")]
    batches = ("sgd", "adam", "adamw", "rmsprop", "adagrad", "adadelta")
    return cases + [Case(f"{name}, 5 epochs", options={"solver": name, "epochs": "5"}) for name in batches]


def inference() -> list[Case]:
    fitted = flexmix()[0].call
    return [
        Case("k from 1 to 4", options={"k": "1:4"}, peers=in_r("flexmix", "flexmix", STEP), comparable=False),
        Case("k auto", options={"k": "auto"}),
        Case("cross-validation", options={"k": "1:3", "criterion": "cv"}),
        Case("observed errors", peers=in_r("flexmix", "flexmix", f"refit({fitted})")),
        Case("sandwich errors", options={"errors": "sandwich"}),
        Case("bootstrap, 50", options={"bootstrap": "50"}, peers=in_r("flexmix", "flexmix", f"boot({fitted}, R = 50)")),
        Case("test of k, 5", options={"test_k": "5"}),
    ]


def uses() -> list[Case]:
    in_numpy = ["mean", "sd", "gate", "parameters", "log_density", "cdf", "residual", "crps", "posterior", "cluster"]
    in_numpy += ["component_mean", "component_sd"]
    others = ["quantile:0.05", "interval:0.9", "mode"]
    counts = Source("negbinomial", 3, gate=EXPERTS.gate)
    cases = [Case(w, EXPERTS, peers=in_python("NumPy", w), work="predict", argument=w) for w in in_numpy]
    cases += [Case(what, EXPERTS, work="predict", argument=what) for what in others]
    cases += [Case(f"{w}, counts", counts, work="predict", argument=w) for w in ("quantile:0.05", "residual", "crps")]
    return [
        *cases,
        Case("group_log_density", Source(group=True), work="predict", argument="group_log_density"),
        Case("simulate", EXPERTS, peers=in_python("NumPy", "simulate"), work="simulate"),
        Case("report", EXPERTS, work="report"),
    ]


STEP = f"stepFlexmix(y ~ {LINEAR}, data = d, k = 1:4, nrep = 1)"
GROUPS = {
    "data": [
        Case("read", peers=in_python("pyarrow", "read"), work="read"),
        Case("design", Source(formula=TERMS), peers=in_r("R", "", f"model.matrix({TERMS}, d)"), work="design"),
    ],
    "families": families(),
    "terms": terms(),
    "solvers": solvers(),
    "inference": inference(),
    "uses": uses(),
}
