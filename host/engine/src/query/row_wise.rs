//! Expressions over one row at a time. They become stages of the stream, so no plan runs and no batch changes thread.

use super::{Spellings, config, failed, guards, invalid, limits, parse, read_only};
use crate::convert::plain;
use crate::delta::Frame;
use crate::delta::session::{self, wait};
use crate::types::{batch_of, repeated_name};
use crate::{Batch, Context, Rows};
use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::prep_null_mask_filter;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::empty::EmptyTable;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::Tokenizer;
use muslin_error::{Error, Result};
use std::sync::Arc;

type Compiled = Arc<dyn PhysicalExpr>;

/// Each of `columns` is a name and an expression.
pub fn compute(cx: &Context, rows: Rows, columns: &[(String, String)], condition: Option<&str>) -> Result<Rows> {
    if let Some(name) = repeated_name(columns.iter().map(|it| &it.0)) {
        return Err(Error::failed(format!("two columns would be named `{name}`")));
    }
    let rows = plain(rows)?;
    let texts = || columns.iter().map(|it| it.1.as_str()).chain(condition);
    // Beside other expressions, an aggregate is reported as a missing GROUP BY.
    let alone = |error| texts().find_map(|it| compile(cx, &rows.schema, [it].into_iter()).err()).unwrap_or(error);
    let mut compiled = compile(cx, &rows.schema, texts()).map_err(alone)?;
    let condition = compiled.pop_if(|_| condition.is_some()).map(|it| as_condition(it, &rows.schema)).transpose()?;
    let field = |((name, _), expression): (&(String, String), &Compiled)| {
        let field = expression.return_field(&rows.schema).map_err(invalid)?;
        Ok(Field::clone(&field).with_name(name).with_nullable(true))
    };
    let schema = Arc::new(Schema::new(columns.iter().zip(&compiled).map(field).collect::<Result<Vec<_>>>()?));
    plain(rows.map(schema.clone(), move |mut batch| {
        if let Some(condition) = &condition {
            batch = batch.filtered(&meets(condition, &batch.data)?)?;
        }
        let Batch { data, origin } = batch;
        let values = compiled.iter().map(|it| it.evaluate(&data)?.into_array(data.num_rows()));
        let values = values.collect::<Result<_, _>>().map_err(failed)?;
        Ok(Batch { data: batch_of(&schema, values, data.num_rows())?, origin })
    }))
}

/// The frame gets a copy of the rows that meet the condition, as they pass.
pub fn tap(cx: &Context, rows: Rows, condition: &str) -> Result<(Rows, Frame)> {
    let rows = plain(rows)?;
    let (schema, compiled) = (rows.schema.clone(), compile(cx, &rows.schema, [condition].into_iter())?.remove(0));
    let (condition, frame) = (as_condition(compiled, &schema)?, Frame::of(schema.clone(), Vec::new()));
    let (cx, copies) = (cx.clone(), frame.clone());
    let rows = rows.map(schema, move |batch| {
        let picked = meets(&condition, &batch.data)?;
        if picked.has_true() {
            copies.push(&cx, batch.filtered(&picked)?.data)?;
        }
        Ok(batch)
    });
    Ok((rows, frame))
}

fn as_condition(expression: Compiled, schema: &Schema) -> Result<Compiled> {
    match expression.data_type(schema).map_err(invalid)? {
        DataType::Boolean => Ok(expression),
        other => Err(Error::invalid(format!("a condition must be true or false, and this one is {other}"))),
    }
}

fn meets(condition: &Compiled, data: &RecordBatch) -> Result<BooleanArray> {
    let met = condition.evaluate(data).and_then(|it| it.into_array(data.num_rows())).map_err(failed)?;
    Ok(if met.null_count() > 0 { prep_null_mask_filter(met.as_boolean()) } else { met.as_boolean().clone() })
}

fn compile<'a>(cx: &Context, schema: &SchemaRef, texts: impl Iterator<Item = &'a str>) -> Result<Vec<Compiled>> {
    let selected = Vec::from_iter(texts.enumerate().map(|(index, text)| format!("({text}\n) AS \"#{index}\"")));
    let sql = format!("SELECT {} FROM \"#\"", selected.join(","));
    let tokens = Tokenizer::new(&GenericDialect {}, &sql).tokenize_with_location().map_err(Error::invalid)?;
    limits::check_tokens(&tokens)?;
    let mut spellings = Spellings::default();
    schema.flattened_fields().iter().for_each(|field| _ = spellings.of(field.name()));
    let statement = parse(spellings.respell(&tokens))?;
    let not_row_wise = || Error::invalid("an expression works on one row, with no subquery, aggregate or window");
    limits::check_tree(read_only(&statement).ok_or_else(not_row_wise)?)?;
    let mut config = config();
    config.options_mut().sql_parser.map_string_types_to_utf8view = false;
    let session = session::new(config, None)?;
    session.register_table("\"#\"", Arc::new(EmptyTable::new(schema.clone()))).map_err(failed)?;
    let state = guards::guarded(&session, &cx.cancellation);
    let plan = wait(cx, state.statement_to_plan(statement))?.map_err(invalid)?;
    let LogicalPlan::Projection(projection) = &plan else { return Err(not_row_wise()) };
    let is_query = |it: &Expr| Ok(matches!(it, Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_)));
    if !matches!(*projection.input, LogicalPlan::TableScan(_))
        || projection.expr.len() != selected.len()
        || projection.expr.iter().any(|it| it.exists(is_query).unwrap_or(true))
    {
        return Err(not_row_wise());
    }
    let input: &DFSchema = projection.input.schema();
    let context = datafusion::logical_expr::simplify::SimplifyContext::builder();
    let context = context.with_schema(Arc::new(input.clone())).with_current_time().build();
    let simplifier = datafusion::optimizer::simplify_expressions::ExprSimplifier::new(context);
    // Some functions, such as `coalesce` and `now`, exist only until they are simplified.
    let lower = |it: &Expr| {
        state.create_physical_expr(simplifier.simplify(simplifier.coerce(it.clone().unalias(), input)?)?, input)
    };
    projection.expr.iter().map(lower).collect::<Result<_, _>>().map_err(invalid)
}
