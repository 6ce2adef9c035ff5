//! Operations on each value.

use super::scope::{derive, map, siskin_graph, siskin_node};
use crate::error::siskin_error;

/// The functions of siskin_node_unary. STEP is 1 above zero, ROUND takes halves away from zero, and
/// the last two give the nearest values that those types hold.
pub const SISKIN_UNARY_ABS: i32 = 1;
pub const SISKIN_UNARY_SGN: i32 = 2;
pub const SISKIN_UNARY_NEG: i32 = 3;
pub const SISKIN_UNARY_STEP: i32 = 4;
pub const SISKIN_UNARY_RELU: i32 = 5;
pub const SISKIN_UNARY_ELU: i32 = 6;
pub const SISKIN_UNARY_TANH: i32 = 7;
pub const SISKIN_UNARY_SIGMOID: i32 = 8;
pub const SISKIN_UNARY_HARD_SIGMOID: i32 = 9;
pub const SISKIN_UNARY_HARD_SWISH: i32 = 10;
pub const SISKIN_UNARY_SILU: i32 = 11;
pub const SISKIN_UNARY_SOFTPLUS: i32 = 12;
pub const SISKIN_UNARY_GELU_TANH: i32 = 13;
pub const SISKIN_UNARY_GELU_ERF: i32 = 14;
pub const SISKIN_UNARY_GELU_QUICK: i32 = 15;
pub const SISKIN_UNARY_EXP: i32 = 16;
pub const SISKIN_UNARY_LOG: i32 = 17;
pub const SISKIN_UNARY_SQR: i32 = 18;
pub const SISKIN_UNARY_SQRT: i32 = 19;
pub const SISKIN_UNARY_SIN: i32 = 20;
pub const SISKIN_UNARY_COS: i32 = 21;
pub const SISKIN_UNARY_FLOOR: i32 = 22;
pub const SISKIN_UNARY_CEIL: i32 = 23;
pub const SISKIN_UNARY_ROUND: i32 = 24;
pub const SISKIN_UNARY_ROUND_TO_F16: i32 = 25;
pub const SISKIN_UNARY_ROUND_TO_BF16: i32 = 26;

/// The comparisons of siskin_node_compare.
pub const SISKIN_COMPARE_LESS: i32 = 101;
pub const SISKIN_COMPARE_LESS_EQUAL: i32 = 102;
pub const SISKIN_COMPARE_GREATER: i32 = 103;
pub const SISKIN_COMPARE_GREATER_EQUAL: i32 = 104;
pub const SISKIN_COMPARE_EQUAL: i32 = 105;
pub const SISKIN_COMPARE_NOT_EQUAL: i32 = 106;

/// Evaluates `$result` on two nodes. A scalar on the right is passed as an `f32`, which is faster.
macro_rules! binary {
    ($scope:ident, $a:ident, $b:ident => $result:expr) => {
        match ($scope.node($a)?, $scope.operand($b)?) {
            ($a, (_, Some($b))) => $result,
            ($a, ($b, None)) => $result,
        }
    };
}

/// Applies one of the SISKIN_UNARY functions to each value.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_unary(
    graph: Option<&mut siskin_graph>,
    function: i32,
    x: siskin_node,
) -> siskin_node {
    derive(graph, |scope| {
        let x = scope.node(x)?;
        Ok(match function {
            SISKIN_UNARY_ABS => x.abs(),
            SISKIN_UNARY_SGN => x.sgn(),
            SISKIN_UNARY_NEG => x.neg(),
            SISKIN_UNARY_STEP => x.step(),
            SISKIN_UNARY_RELU => x.relu(),
            SISKIN_UNARY_ELU => x.elu(),
            SISKIN_UNARY_TANH => x.tanh(),
            SISKIN_UNARY_SIGMOID => x.sigmoid(),
            SISKIN_UNARY_HARD_SIGMOID => x.hard_sigmoid(),
            SISKIN_UNARY_HARD_SWISH => x.hard_swish(),
            SISKIN_UNARY_SILU => x.silu(),
            SISKIN_UNARY_SOFTPLUS => x.softplus(),
            SISKIN_UNARY_GELU_TANH => x.gelu_tanh(),
            SISKIN_UNARY_GELU_ERF => x.gelu_erf(),
            SISKIN_UNARY_GELU_QUICK => x.gelu_quick(),
            SISKIN_UNARY_EXP => x.exp(),
            SISKIN_UNARY_LOG => x.log(),
            SISKIN_UNARY_SQR => x.sqr(),
            SISKIN_UNARY_SQRT => x.sqrt(),
            SISKIN_UNARY_SIN => x.sin(),
            SISKIN_UNARY_COS => x.cos(),
            SISKIN_UNARY_FLOOR => x.floor(),
            SISKIN_UNARY_CEIL => x.ceil(),
            SISKIN_UNARY_ROUND => x.round(),
            SISKIN_UNARY_ROUND_TO_F16 => x.round_to_f16(),
            SISKIN_UNARY_ROUND_TO_BF16 => x.round_to_bf16(),
            _ => return Err(siskin_error::invalid(format!("{function} is not a unary function"))),
        })
    })
}

/// x above zero, and slope * x elsewhere.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_leaky_relu(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    slope: f32,
) -> siskin_node {
    map(graph, x, |x| x.leaky_relu(slope))
}

/// Keeps each value within two bounds.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_clamp(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
    low: f32,
    high: f32,
) -> siskin_node {
    map(graph, x, |x| x.clamp(low, high))
}

/// Indices or positions as the nearest floats.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_to_f32(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
) -> siskin_node {
    map(graph, x, |x| x.to_f32())
}

/// Floats as indices. Fractions are dropped, NaN gives 0, and what is out of range gives the nearer
/// end.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_to_u32(
    graph: Option<&mut siskin_graph>,
    x: siskin_node,
) -> siskin_node {
    map(graph, x, |x| x.to_u32())
}

/// a + b. This and the other operations on pairs broadcast as NumPy does: shapes are lined up at
/// their last axes, and an axis that is absent or of size 1 is repeated.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_add(
    graph: Option<&mut siskin_graph>,
    a: siskin_node,
    b: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(binary!(scope, a, b => a + b)))
}

/// a - b.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_sub(
    graph: Option<&mut siskin_graph>,
    a: siskin_node,
    b: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(binary!(scope, a, b => a - b)))
}

/// a * b, value by value.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_mul(
    graph: Option<&mut siskin_graph>,
    a: siskin_node,
    b: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(binary!(scope, a, b => a * b)))
}

/// a / b.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_div(
    graph: Option<&mut siskin_graph>,
    a: siskin_node,
    b: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(binary!(scope, a, b => a / b)))
}

/// The smaller of each pair, or NaN if either is.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_minimum(
    graph: Option<&mut siskin_graph>,
    a: siskin_node,
    b: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(binary!(scope, a, b => a.minimum(b))))
}

/// The larger of each pair, or NaN if either is.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_maximum(
    graph: Option<&mut siskin_graph>,
    a: siskin_node,
    b: siskin_node,
) -> siskin_node {
    derive(graph, |scope| Ok(binary!(scope, a, b => a.maximum(b))))
}

/// 1 where one of the SISKIN_COMPARE values holds between a and b, and 0 elsewhere.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_compare(
    graph: Option<&mut siskin_graph>,
    comparison: i32,
    a: siskin_node,
    b: siskin_node,
) -> siskin_node {
    derive(graph, |scope| {
        Ok(match comparison {
            SISKIN_COMPARE_LESS => binary!(scope, a, b => a.less(b)),
            SISKIN_COMPARE_LESS_EQUAL => binary!(scope, a, b => a.less_equal(b)),
            SISKIN_COMPARE_GREATER => binary!(scope, a, b => a.greater(b)),
            SISKIN_COMPARE_GREATER_EQUAL => binary!(scope, a, b => a.greater_equal(b)),
            SISKIN_COMPARE_EQUAL => binary!(scope, a, b => a.equal(b)),
            SISKIN_COMPARE_NOT_EQUAL => binary!(scope, a, b => a.not_equal(b)),
            _ => return Err(siskin_error::invalid(format!("{comparison} is not a comparison"))),
        })
    })
}

/// `then` where the condition is not 0, and elsewhere `otherwise`. A NaN on the side that is not
/// chosen has no effect.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_node_select(
    graph: Option<&mut siskin_graph>,
    condition: siskin_node,
    then: siskin_node,
    otherwise: siskin_node,
) -> siskin_node {
    derive(graph, |scope| {
        Ok(scope.node(condition)?.select(scope.node(then)?, scope.node(otherwise)?))
    })
}
