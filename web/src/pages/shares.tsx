import { useGet } from "../hooks";
import { Bars } from "../parts/bars";
import { Card, Empty, Loaded, Page, Warnings } from "../parts/basics";
import type { Shares } from "../types";
import { percent } from "../words";

function Families({ view: { shares, fair_share } }: { view: Shares }) {
  if (shares.length === 0) return <Empty title="Nobody has run anything yet" />;
  const parents = [...new Set(shares.map((it) => it.parent))];
  return (
    <>
      {!fair_share && <Warnings texts={["this site's scheduler does not go by fair share"]} />}
      <div class="cards">
        {parents.map((parent) => (
          <Card key={parent} title={parent ? `Within ${parent}` : "Groups"}>
            <Bars
              legend={["Recent use", "Share"]}
              whole={1}
              spell={percent}
              rows={shares
                .filter((it) => it.parent === parent)
                .map((it) => [it.name, it.usage_percent / 100, it.share_percent / 100])}
            />
          </Card>
        ))}
      </div>
    </>
  );
}

export const FairShare = () => (
  <Page title="Fair share" lead="Whoever has lately used least of their share goes first.">
    <Loaded asked={useGet<Shares>("/v1/shares", 10_000)}>
      {(view) => <Families view={view} />}
    </Loaded>
  </Page>
);
