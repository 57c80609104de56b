import { createRoot } from "react-dom/client";
import { App } from "./App";
import { signIn } from "./api/session";
import { Providers } from "./parts/Providers";

void signIn().then(() =>
  createRoot(document.getElementById("root") ?? document.body).render(
    <Providers>
      <App />
    </Providers>,
  ),
);
