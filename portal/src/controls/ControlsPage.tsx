import { useHost } from "../api/catalog";
import { useTabs } from "../parts/Tabs";
import { Clock } from "./Clock";
import { Faults } from "./Faults";
import { Outbox } from "./Outbox";
import { Plugins } from "./Plugins";
import { Requests } from "./Requests";

export function ControlsPage() {
  const hasOutbox = useHost().data?.routes.includes("/_muslin/workspaces/{workspace}/outbox");
  const pages = { "Clock and schedules": Clock, Faults, ...(hasOutbox ? { Outbox } : {}), Requests, Plugins };
  const [tab, tabs] = useTabs(Object.keys(pages) as (keyof typeof pages)[]);
  const Page = (tab && pages[tab]) ?? Clock;
  return (
    <>
      <header>
        <h1>Controls</h1>
      </header>
      {tabs}
      <Page />
    </>
  );
}
