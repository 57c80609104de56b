use crate::formats::ParquetEncoder;
use crate::formats::testing::Bench;
use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use std::sync::Arc;

/// Few values at first and perhaps many later, so that a dictionary starts and then fills up.
fn column(random: &mut Rng, rows: usize, data_type: &DataType, has_nulls: bool) -> ArrayRef {
    let [early, late] = [(); 2].map(|()| [1, 2, 3, 100, 300, 5_000, 900_000][random.usize(..7)]);
    let late = if random.bool() { 900_000 } else { late };
    let (run, nulls) = ([1, 1, 700][random.usize(..3)], if has_nulls { [0, 1, 9, 10][random.usize(..4)] } else { 0 });
    let mut last = 0;
    let numbers = Int64Array::from_iter((0..rows).map(|row| {
        if row % run == 0 {
            last = random.i64(0..if row < 9_000 { early } else { late }) - 1;
        }
        let number = if matches!(data_type, DataType::Int8 | DataType::Int16) { last % 128 } else { last };
        (random.u8(..10) >= nulls).then_some(number)
    }));
    match data_type {
        DataType::Utf8 => {
            let start = "é".repeat([0, 5, 7, 15, 40][random.usize(..5)]);
            let text = |number: i64| if number == 0 { String::new() } else { format!("{start}{number}") };
            Arc::new(StringArray::from_iter(numbers.iter().map(|it| it.map(text))))
        }
        _ => cast(&numbers, data_type).unwrap(),
    }
}

#[test]
fn pages_read_back_with_the_statistics_that_the_library_would_write() {
    let (bench, mut random) = (Bench::new(), Rng::with_seed(11));
    let instant = DataType::Timestamp(TimeUnit::Microsecond, None);
    let decimals = [DataType::Decimal128(9, 2), DataType::Decimal128(18, 4), DataType::Decimal128(30, 4)];
    let numbers = [DataType::Int8, DataType::Int16, DataType::Int32, DataType::Int64, DataType::Date32];
    let others = [DataType::Float32, DataType::Float64, DataType::Boolean, DataType::Utf8, DataType::Utf8, instant];
    let types = [&decimals[..], &numbers, &others].concat();
    for round in 0..60 {
        let rows = if round % 20 == 0 { 90_000 } else { [1, 7, 8, 9, 504, 505, 3_000][random.usize(..7)] };
        let fields =
            types.iter().zip(0..).map(|(it, index)| Field::new(format!("c{index}"), it.clone(), random.bool()));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        let columns = schema.fields().iter().map(|it| column(&mut random, rows, it.data_type(), it.is_nullable()));
        let all = RecordBatch::try_new(schema.clone(), columns.collect()).unwrap();
        let step = random.usize(1..=rows).max(rows / 50);
        let batches = (0..rows).step_by(step).map(|start| Ok(all.slice(start, step.min(rows - start))));
        let encoder = ParquetEncoder::new(schema.clone(), Compression::SNAPPY).unwrap();
        let (file, groups) = encoder.file(&bench.cx.staging, batches).unwrap();

        let reader = ParquetRecordBatchReaderBuilder::try_new(file.open().unwrap()).unwrap().build().unwrap();
        let read = Vec::from_iter(reader.map(Result::unwrap));
        assert!(concat_batches(read[0].schema_ref(), &read).unwrap().columns() == all.columns(), "round {round}");
        let mut library = ArrowWriter::try_new(Vec::new(), schema, None).unwrap();
        library.write(&all).unwrap();
        for (ours, theirs) in groups[0].columns().iter().zip(library.close().unwrap().row_group(0).columns()) {
            assert_eq!(ours.statistics(), theirs.statistics(), "round {round}, {}", ours.column_path());
        }
    }
}
