//! The incomplete beta and gamma functions, on which the languages' statistical distributions rest.

/// Of a series or a continued fraction. It is enough for parameters up to 10,000.
const TERMS: u32 = 1_000;

pub fn log_beta(a: f64, b: f64) -> f64 {
    libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b)
}

pub fn beta_density(x: f64, a: f64, b: f64) -> f64 {
    libm::pow(x, a - 1.0) * libm::pow(1.0 - x, b - 1.0) / libm::exp(log_beta(a, b))
}

/// By its continued fraction, which is summed from the far end.
pub fn beta_cdf(x: f64, a: f64, b: f64) -> f64 {
    if x > (a + 1.0) / (a + b + 2.0) {
        return 1.0 - beta_cdf(1.0 - x, b, a);
    }
    let tail = (0..TERMS / 2).rev().map(f64::from).fold(1.0, |tail, m| {
        let even = (m + 1.0) * (b - m - 1.0) * x / ((a + 2.0 * m + 1.0) * (a + 2.0 * m + 2.0));
        let odd = -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0));
        1.0 + odd / (1.0 + even / tail)
    });
    libm::exp(a * libm::log(x) + b * libm::log1p(-x) - log_beta(a, b)) / (a * tail)
}

/// The shares of a gamma distribution of shape `a` that lie below and above `x`. The smaller is the precise one.
pub fn gamma_tails(x: f64, a: f64) -> (f64, f64) {
    let (scale, terms) = (libm::exp(a * libm::log(x) - x - libm::lgamma(a)), (1..TERMS).rev().map(f64::from));
    if x < a + 1.0 {
        let below = scale * terms.fold(1.0, |sum, n| 1.0 + sum * x / (a + n)) / a;
        return (below, 1.0 - below);
    }
    let above = scale / (x + 1.0 - a + terms.fold(0.0, |tail, n| n * (a - n) / (x + 2.0 * n + 1.0 - a + tail)));
    (1.0 - above, above)
}

pub fn normal_cdf(x: f64) -> f64 {
    libm::erfc(-x / std::f64::consts::SQRT_2) / 2.0
}

/// Where a rising function reaches a value.
pub fn invert(low: f64, high: f64, wanted: f64, function: impl Fn(f64) -> f64) -> f64 {
    let halve = |(low, high): (f64, f64), _| {
        let middle = low.midpoint(high);
        if function(middle) < wanted { (middle, high) } else { (low, middle) }
    };
    (0..100).fold((low, high), halve).1
}
