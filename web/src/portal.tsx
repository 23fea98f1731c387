import "./styles/all.css";
import { render } from "preact";
import { useRef } from "preact/hooks";
import { hasSession, lastUser } from "./api";
import { Frame } from "./frame";
import { useWindow } from "./hooks";
import { SignIn } from "./pages/sign-in";
import { followTheme } from "./theme";

function Portal() {
  const hash = useWindow(() => location.hash, "hashchange session storage");
  const code = /^#code=(.*)/.exec(hash)?.[1];
  const isIn = code === undefined && hasSession();
  const user = lastUser();
  // A half-filled form outlasts its session, for the same user.
  const keeps = useRef(false);
  keeps.current = hash === "#/submit" && user !== null && (isIn || keeps.current);
  return (
    <>
      {!isIn && <SignIn code={code} />}
      {(isIn || keeps.current) && (
        <div hidden={!isIn}>
          <Frame key={user} route={hash.split("/").slice(1)} />
        </div>
      )}
    </>
  );
}

followTheme();
render(<Portal />, document.body);
