//! Statistical distributions.

use super::{Arguments, Function, function, real_if};
use crate::{Result, Value};
use special_functions::{beta_cdf, beta_density, gamma_tails, invert, log_beta, normal_cdf};
use std::f64::consts::TAU;

pub const ALL: &[Function] = &[
    function("NORM.DIST", 4, 4, |a| normal(a.reals(0)?, a.flag(3)?)),
    function("NORM.S.DIST", 2, 2, |a| normal([a.real(0)?, 0.0, 1.0], a.flag(1)?)),
    function("NORM.INV", 3, 3, |a| {
        let [p, mean, deviation] = a.reals(0)?;
        real_if(is_inner(p) && deviation > 0.0, || mean + deviation * normal_quantile(p))
    }),
    function("NORM.S.INV", 1, 1, |a| a.real(0).and_then(|p| real_if(is_inner(p), || normal_quantile(p)))),
    function("CONFIDENCE.NORM", 3, 3, |a| confidence(a, |p, _| normal_quantile(p))),
    function("CONFIDENCE.T", 3, 3, |a| confidence(a, |p, size| t_quantile(p, size - 1.0))),
    function("EXPON.DIST", 3, 3, |a| {
        let ([x, rate], is_cumulative) = (a.reals(0)?, a.flag(2)?);
        real_if(x >= 0.0 && rate > 0.0, || {
            if is_cumulative { -libm::expm1(-rate * x) } else { rate * libm::exp(-rate * x) }
        })
    }),
    function("POISSON.DIST", 3, 3, |a| {
        let (x, mean, is_cumulative) = (a.real(0)?.round(), a.real(1)?, a.flag(2)?);
        real_if(x >= 0.0 && mean >= 0.0, || match is_cumulative {
            true => gamma_tails(mean, x + 1.0).1,
            false => gamma_density(mean, x + 1.0),
        })
    }),
    function("BETA.DIST", 4, 6, |a| {
        let ([x, alpha, beta], is_cumulative, low, high) = (a.reals(0)?, a.flag(3)?, a.real(4)?, a.real_or(5, 1.0)?);
        let x = (x - low) / (high - low);
        real_if((0.0..=1.0).contains(&x) && alpha > 0.0 && beta > 0.0, || match is_cumulative {
            true => beta_cdf(x, alpha, beta),
            false => beta_density(x, alpha, beta) / (high - low),
        })
    }),
    function("BETA.INV", 3, 5, |a| {
        let ([p, alpha, beta, low], high) = (a.reals(0)?, a.real_or(4, 1.0)?);
        let is_valid = p > 0.0 && p <= 1.0 && alpha > 0.0 && beta > 0.0 && low < high;
        real_if(is_valid, || low + (high - low) * invert(0.0, 1.0, p, |x| beta_cdf(x, alpha, beta)))
    }),
    function("CHISQ.DIST", 3, 3, |a| match a.flag(2)? {
        true => with_freedom(a, |x| x >= 0.0, |x, n| gamma_tails(x / 2.0, n / 2.0).0),
        false => with_freedom(a, |x| x >= 0.0, |x, n| gamma_density(x / 2.0, n / 2.0) / 2.0),
    }),
    function("CHISQ.DIST.RT", 2, 2, |a| with_freedom(a, |x| x >= 0.0, |x, n| gamma_tails(x / 2.0, n / 2.0).1)),
    function("CHISQ.INV", 2, 2, |a| with_freedom(a, |p| (0.0..1.0).contains(&p), |p, n| chi_quantile(p, n, |it| it.0))),
    function("CHISQ.INV.RT", 2, 2, |a| {
        with_freedom(a, |p| p > 0.0 && p <= 1.0, |p, n| chi_quantile(-p, n, |it| -it.1))
    }),
    function("T.DIST", 3, 3, |a| match a.flag(2)? {
        true => with_freedom(a, |_| true, t_cdf),
        false => with_freedom(
            a,
            |_| true,
            |x, n| libm::pow(1.0 + x * x / n, -(n + 1.0) / 2.0) / (n.sqrt() * libm::exp(log_beta(0.5, n / 2.0))),
        ),
    }),
    function("T.DIST.RT", 2, 2, |a| with_freedom(a, |_| true, |x, n| t_cdf(-x, n))),
    function("T.DIST.2T", 2, 2, |a| with_freedom(a, |x| x >= 0.0, |x, n| 2.0 * t_cdf(-x, n))),
    function("T.INV", 2, 2, |a| with_freedom(a, is_inner, t_quantile)),
    function("T.INV.2T", 2, 2, |a| with_freedom(a, |p| p > 0.0 && p <= 1.0, |p, n| t_quantile(p / 2.0, n).abs())),
];

/// Beyond this the series lose digits.
const MAX_FREEDOM: f64 = 20_000.0;

fn is_inner(probability: f64) -> bool {
    probability > 0.0 && probability < 1.0
}

fn normal([x, mean, deviation]: [f64; 3], is_cumulative: bool) -> Result<Option<Value>> {
    let z = (x - mean) / deviation;
    real_if(deviation > 0.0, || {
        if is_cumulative { normal_cdf(z) } else { libm::exp(-z * z / 2.0) / (deviation * TAU.sqrt()) }
    })
}

/// Of a distribution that is symmetric about 0, from its lower half, where it is precise.
fn symmetric_quantile(p: f64, lowest: f64, cdf: impl Fn(f64) -> f64) -> f64 {
    if p == 0.5 { 0.0 } else { invert(lowest, 0.0, p.min(1.0 - p), cdf).copysign(p - 0.5) }
}

fn normal_quantile(p: f64) -> f64 {
    symmetric_quantile(p, -40.0, normal_cdf)
}

fn t_cdf(x: f64, freedom: f64) -> f64 {
    let tail = beta_cdf(freedom / (freedom + x * x), freedom / 2.0, 0.5) / 2.0;
    if x > 0.0 { 1.0 - tail } else { tail }
}

fn t_quantile(p: f64, freedom: f64) -> f64 {
    symmetric_quantile(p, -1e12, |x| t_cdf(x, freedom))
}

fn gamma_density(x: f64, shape: f64) -> f64 {
    libm::exp(if shape == 1.0 { 0.0 } else { (shape - 1.0) * libm::log(x) } - x - libm::lgamma(shape))
}

fn chi_quantile(wanted: f64, freedom: f64, rising: fn((f64, f64)) -> f64) -> f64 {
    invert(0.0, 1e6, wanted, |x| rising(gamma_tails(x / 2.0, freedom / 2.0)))
}

fn with_freedom(a: &Arguments, is_valid: fn(f64) -> bool, compute: fn(f64, f64) -> f64) -> Result<Option<Value>> {
    let (x, freedom) = (a.real(0)?, a.real(1)?.round());
    if freedom > MAX_FREEDOM {
        return Err(crate::Error::unsupported(format_args!("more than {MAX_FREEDOM} degrees of freedom")));
    }
    real_if(is_valid(x) && freedom >= 1.0, || compute(x, freedom))
}

fn confidence(a: &Arguments, quantile: fn(f64, f64) -> f64) -> Result<Option<Value>> {
    let ([alpha, deviation], size) = (a.reals(0)?, a.real(2)?.round());
    real_if(is_inner(alpha) && deviation > 0.0 && size >= 1.0, || {
        -quantile(alpha / 2.0, size) * deviation / size.sqrt()
    })
}
