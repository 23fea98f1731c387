import "./styles/all.css";
import { render } from "preact";
import { hasSession } from "./api";
import { Frame } from "./frame";
import { useWindow } from "./hooks";
import { SignIn } from "./pages/sign-in";
import { followTheme } from "./theme";

function Portal() {
  const hash = useWindow(() => location.hash, "hashchange session storage");
  const code = /^#code=(.*)/.exec(hash)?.[1];
  if (code !== undefined || !hasSession()) return <SignIn code={code} />;
  return <Frame route={hash.split("/").slice(1)} />;
}

followTheme();
render(<Portal />, document.body);
