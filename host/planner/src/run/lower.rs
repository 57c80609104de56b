//! From operators to flows. Each is told which columns are wanted of it, and which sieves its rows may be put through.

use super::evaluate::Rows;
use super::flow::{Flow, Part, lazy, parts_for};
use super::sieve::Sieves;
use super::{Batch, Run, group, join, positions, read, select, sort, window};
use crate::optimize::rows;
use crate::tree::{Column, Expr, Node, Op, Set, Step};
use crate::{Called, faulty};
use arrow::array::UInt32Array;
use relational::plan::FunctionId;
use relational::store::Result;
use std::sync::Arc;

/// In one call of `Expand`. Each may give thousands, which the plugin holds at once.
const EXPANDED_ROWS: usize = 256;

/// The flow has the wanted columns that the node has, and no others.
pub fn lower(run: &Arc<Run>, node: Node, wanted: &Set, sieves: Sieves) -> Result<Flow> {
    Lowering { run, keeps_order: false }.node(node, wanted, sieves)
}

/// Rows that come straight from a table keep its order, at the price of having one thread.
pub fn lower_in_order(run: &Arc<Run>, node: Node, wanted: &Set) -> Result<Flow> {
    Lowering { run, keeps_order: true }.node(node, wanted, Vec::new())
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    run: &'a Arc<Run>,
    keeps_order: bool,
}

impl Lowering<'_> {
    fn node(self, node: Node, wanted: &Set, mut sieves: Sieves) -> Result<Flow> {
        let (run, query) = (self.run, &self.run.job.query);
        let gauge = tracing::enabled!(tracing::Level::TRACE).then(|| (name(&node), rows(query, &node)));
        let mut kept = wanted.clone();
        kept.extend(sieves.iter().map(|it| it.0));
        let mut needed = kept.clone();
        needed.extend(node.references());
        node.exprs().into_iter().for_each(|it| needed.extend(it.uses().iter()));

        let mut conditions = Vec::new();
        let flow = match node {
            Node::Read(ref origin, ref columns) => {
                let parts = if self.keeps_order || query.is_ordered(&node) { 1 } else { parts_for(rows(query, &node)) };
                read::read(run, origin, columns.iter().copied().filter(|it| kept.has(it.0)).collect(), parts)?
            }
            Node::Step(input, Step::Where(own)) => {
                // Next to a table, sieves and conditions are tried in whatever order turns out best.
                let stay = matches!(*input, Node::Read(..)) || own.iter().any(Expr::is_volatile);
                conditions = own;
                self.node(*input, &needed, sieves.extract_if(.., |_| !stay).collect())?
            }
            Node::Step(input, step) => {
                let passed = pass(&step, &mut sieves);
                self.step(*input, step, &needed, &kept, passed)?
            }
            Node::Join(join) => join::join(run, *join, &needed, &kept, &mut sieves)?,
            Node::Union(columns, inputs) => self.union(&columns, inputs, &kept, std::mem::take(&mut sieves))?,
            Node::Recursive(recursive) => read::recursion(run, *recursive)?,
        };
        let flow = select::select(run, flow, conditions, sieves, wanted)?;
        Ok(if let Some((name, guess)) = gauge { gauged(flow, name, guess) } else { flow })
    }

    fn step(self, input: Node, step: Step, needed: &Set, wanted: &Set, sieves: Sieves) -> Result<Flow> {
        let run = self.run;
        let (input, step) = match (input, step) {
            (Node::Step(input, Step::Sort(order)), Step::Limit { skip, take }) => {
                let mut needed = needed.clone();
                needed.extend(order.iter().map(|it| it.column));
                let sorted =
                    sort::sort(lower(run, *input, &needed, sieves)?, &order, take.map(|it| it.saturating_add(skip)));
                return Ok(limit(sorted?, skip, take));
            }
            other => other,
        };
        let keeps_order = match step {
            Step::Limit { .. } => !input.any(&|it| matches!(it, Node::Step(_, Step::Where(_)))) || self.keeps_order,
            Step::Group { .. } | Step::Sort(_) => false,
            Step::Window { ref partition, ref order, .. } => partition.is_empty() && order.is_empty(),
            _ => self.keeps_order,
        };
        let input = Self { run, keeps_order }.node(input, needed, sieves)?;
        match step {
            Step::Where(conditions) => select::select(run, input, conditions, Vec::new(), wanted),
            Step::Extend(columns) => Ok(extend(run, input, columns)),
            Step::Group { keys, folds } => group::group(input, &keys, folds),
            Step::Window { partition, order, columns } => window::window(input, &partition, &order, columns),
            Step::Sort(order) => sort::sort(input, &order, None),
            Step::Limit { skip, take } => Ok(limit(input, skip, take)),
            Step::Number { partition, column } => group::number(input, &partition, column),
            Step::Expand { function, arguments, columns } => expand(input, function, &arguments, columns, wanted),
            Step::Gate(shared) => {
                let gated = |part: Part| {
                    let run = run.clone();
                    lazy(move || Ok((run.shared(shared)?.rows() > 0).then_some(part).into_iter().flatten()))
                };
                Ok(Flow { parts: input.parts.into_iter().map(gated).collect(), ..input })
            }
        }
    }

    fn union(self, columns: &[Column], inputs: Vec<(Node, Vec<Column>)>, wanted: &Set, sieves: Sieves) -> Result<Flow> {
        let places = Vec::from_iter((0..columns.len()).filter(|it| wanted.has(columns[*it])));
        let sieved = positions(columns, sieves.iter().map(|it| it.0))?;
        let mut chains = Vec::<Vec<Part>>::new();
        for (input, listed) in inputs {
            let sieves = sieved.iter().zip(&sieves).map(|(place, it)| (listed[*place], it.1.clone())).collect();
            let listed = Vec::from_iter(places.iter().map(|it| listed[*it]));
            let parts = self.node(input, &listed.iter().copied().collect(), sieves)?.project(&listed)?.parts;
            chains.resize_with(chains.len().max(parts.len()), Vec::new);
            chains.iter_mut().zip(parts).for_each(|(chain, part)| chain.push(part));
        }
        let parts = chains.into_iter().map(|chain| Box::new(chain.into_iter().flatten()) as Part).collect();
        Ok(Flow { job: self.run.job.clone(), columns: places.iter().map(|it| columns[*it]).collect(), parts })
    }
}

/// Takes out the sieves that may be used before the step.
fn pass(step: &Step, sieves: &mut Sieves) -> Sieves {
    let before = |column: Column| match step {
        Step::Extend(columns) if columns.iter().any(|it| it.1.is_volatile()) => None,
        Step::Extend(columns) => columns.iter().find(|it| it.0 == column).map_or(Some(column), |it| it.1.as_column()),
        Step::Group { keys, .. } => keys.iter().find(|it| it.0 == column).map(|it| it.1),
        Step::Window { partition, .. } | Step::Number { partition, .. } => {
            partition.contains(&column).then_some(column)
        }
        Step::Expand { columns, .. } => (!columns.contains(&column)).then_some(column),
        Step::Sort(_) | Step::Gate(_) => Some(column),
        Step::Where(_) | Step::Limit { .. } => None,
    };
    sieves.extract_if(.., |it| before(it.0).is_some()).filter_map(|it| Some((before(it.0)?, it.1))).collect()
}

pub fn extend(run: &Arc<Run>, input: Flow, mut computed: Vec<(Column, Expr)>) -> Flow {
    /// Looking for what several have in common takes time in the square of their number.
    const MAX_COMPARED: usize = 64;
    for index in 1..computed.len().min(MAX_COMPARED) {
        let (earlier, later) = computed.split_at_mut(index);
        later[0].1.replace(&mut |expr| {
            let found = earlier.iter().find(|it| !expr.args.is_empty() && it.1 == *expr && !expr.is_volatile())?;
            Some(Expr::leaf(Op::Column(found.0), expr.data_type))
        });
    }
    let columns = Vec::from_iter(input.columns.iter().copied().chain(computed.iter().map(|it| it.0)));
    let shared = Arc::new((run.clone(), columns.clone(), computed));
    input.map(columns, || {
        let shared = shared.clone();
        move |mut batch| {
            let (run, columns, computed) = &*shared;
            for (_, expr) in computed {
                batch.arrays.push(Rows::all(run, columns, &batch).array(expr)?);
            }
            Ok(batch)
        }
    })
}

fn limit(input: Flow, skip: u64, take: Option<u64>) -> Flow {
    let [mut skip, mut left] = [skip, take.unwrap_or(u64::MAX)].map(|it| usize::try_from(it).unwrap_or(usize::MAX));
    let (job, columns, mut part) = (input.job.clone(), input.columns.clone(), Some(input.gather()));
    let batches = std::iter::from_fn(move || {
        while left > 0 {
            let batch = match part.as_mut()?.next()? {
                Ok(batch) => batch,
                fault => return Some(fault),
            };
            let start = skip.min(batch.rows);
            let rows = left.min(batch.rows - start);
            (skip, left) = (skip - start, left - rows);
            if rows > 0 {
                return Some(Ok(batch.slice(start, rows)));
            }
        }
        part = None;
        None
    });
    Flow { job, columns, parts: vec![Box::new(batches)] }
}

fn expand(input: Flow, function: FunctionId, arguments: &[Column], added: Vec<Column>, wanted: &Set) -> Result<Flow> {
    let (job, mut columns) = (input.job.clone(), input.among(wanted));
    let (arguments, kept) =
        (positions(&input.columns, arguments.iter().copied())?, positions(&input.columns, columns.clone())?);
    let types = Vec::from_iter(added.iter().map(|it| job.query.type_of(*it)));
    columns.extend(added);
    let step = move |batch: Batch| {
        let Called { columns, origins } = job.call(function, &batch.project(&arguments), &types)?;
        if columns.iter().any(|it| it.len() != origins.len()) || origins.iter().any(|it| *it as usize >= batch.rows) {
            return Err(faulty("an answer's rows do not belong to those of its call"));
        }
        let mut expanded = batch.project(&kept).take(&UInt32Array::from(origins))?;
        expanded.arrays.extend(columns);
        Ok(expanded)
    };
    let divided = |part: Part| -> Part {
        Box::new(part.flat_map(|batch| match batch {
            Ok(batch) => batch.pieces_of(EXPANDED_ROWS).map(Ok).collect(),
            fault => vec![fault],
        }))
    };
    Ok(Flow { parts: input.parts.into_iter().map(divided).collect(), ..input }.map(columns, || step.clone()))
}

fn name(node: &Node) -> String {
    match node {
        Node::Read(..) => "read".into(),
        Node::Step(_, Step::Where(conditions)) => format!("where of {}", conditions.len()),
        Node::Step(_, Step::Extend(_)) => "extend".into(),
        Node::Step(_, Step::Group { keys, .. }) => format!("group by {}", keys.len()),
        Node::Step(_, Step::Sort(_)) => "sort".into(),
        Node::Step(_, Step::Limit { .. }) => "limit".into(),
        Node::Step(..) => "step".into(),
        Node::Join(it) => format!("{:?} join on {} keys, {} tests", it.kind, it.keys.len(), it.on.len()),
        Node::Union(..) => "union".into(),
        Node::Recursive(_) => "recursion".into(),
    }
}

/// Logs each part's rows, against the guess for all parts, and its time with that of its inputs.
fn gauged(flow: Flow, name: String, guess: f64) -> Flow {
    let parts = flow.parts.into_iter().map(|mut part| {
        let (name, mut rows, mut spent) = (name.clone(), 0, std::time::Duration::ZERO);
        Box::new(std::iter::from_fn(move || {
            let (start, next) = (std::time::Instant::now(), part.next());
            spent += start.elapsed();
            match &next {
                Some(batch) => rows += batch.as_ref().map_or(0, |it| it.rows),
                None => tracing::trace!("{name}: {rows} rows of about {guess:.0}, in {spent:.1?}"),
            }
            next
        })) as Part
    });
    Flow { parts: parts.collect(), ..flow }
}
