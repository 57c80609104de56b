const LONGEST = 100_000;

export function Json({ title, value }: { title: string; value: unknown }) {
  if (value == null) return null;
  const text = JSON.stringify(value, null, 2);
  return (
    <section>
      <h3>{title}</h3>
      <pre className="code">{text.slice(0, LONGEST)}</pre>
      {text.length > LONGEST && (
        <p className="faint">
          This is the start. <code>muslin run --json</code> prints all of it.
        </p>
      )}
    </section>
  );
}
