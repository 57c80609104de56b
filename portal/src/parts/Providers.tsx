import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { Component, type ReactNode } from "react";
import "../style.css";

// The server is on this machine, so being offline stops nothing.
const client = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

export class Providers extends Component<{ children: ReactNode }, { crash?: Error }> {
  override state: { crash?: Error } = {};

  static getDerivedStateFromError(crash: Error) {
    return { crash };
  }

  override render() {
    if (!this.state.crash) return <QueryClientProvider client={client}>{this.props.children}</QueryClientProvider>;
    return (
      <main className="door">
        <h1>This page could not be drawn</h1>
        <p>Go back, and reload it.</p>
        <pre>{this.state.crash.message}</pre>
      </main>
    );
  }
}
