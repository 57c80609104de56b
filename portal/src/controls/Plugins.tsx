import { useHost } from "../api/catalog";
import { count } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { Empty, Loaded } from "../parts/states";
import { link, useRoute } from "../route";

const ROUTE = /^the route /;

export function Plugins() {
  const asked = useRoute().options.get("plugin");
  return (
    <Loaded query={useHost()}>
      {({ plugins }) => {
        const chosen = plugins.find((it) => it.name === asked) ?? plugins[0];
        if (!chosen) return <Empty>This host has no plugin. List some in plugins.toml.</Empty>;
        const provided = chosen.provides.map((it) => it.replaceAll("`", ""));
        const routes = provided.filter((it) => ROUTE.test(it)).map((it) => it.replace(ROUTE, ""));
        const fields: Field<typeof chosen>[] = [
          {
            name: "Plugin",
            width: 180,
            show: (it) => <a href={link(["controls"], { tab: "Plugins", plugin: it.name })}>{it.name}</a>,
          },
          { name: "Grants", show: (it) => it.grants.map((grant) => grant.name).join(", ") || "none" },
        ];
        return (
          <div className="split">
            <section className="fill" aria-label="All plugins">
              <Grid label="Plugins" fields={fields} rows={plugins} marked={plugins.indexOf(chosen)} />
            </section>
            <aside aria-label="Details" tabIndex={0}>
              <h2>{chosen.name}</h2>
              {chosen.description && <p className="faint">{chosen.description}</p>}
              <section>
                <h3>It may</h3>
                {chosen.grants.map(({ name, meaning }) => (
                  <p key={name}>
                    <b>{name}</b>: {meaning}
                  </p>
                ))}
                {chosen.grants.length === 0 && <p>only compute</p>}
                {chosen.allowedHosts.length > 0 && <p>call {chosen.allowedHosts.join(", ")}</p>}
              </section>
              <section>
                <h3>It provides</h3>
                {provided
                  .filter((it) => !ROUTE.test(it))
                  .map((it) => (
                    <p key={it}>{it}</p>
                  ))}
                {routes.length > 0 && (
                  <details>
                    <summary>{count(routes.length, "route")}</summary>
                    <pre className="code">{routes.join("\n")}</pre>
                  </details>
                )}
              </section>
            </aside>
          </div>
        );
      }}
    </Loaded>
  );
}
