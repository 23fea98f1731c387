import { Card, Empty, Figures, Loaded, Page, Table } from "../parts/basics";
import type { Report } from "../types";
import { amount, sum } from "../words";
import { useReport } from "./period";

type Loan = Report["ledger"][number];

const party = (name: string, site: string) => (
  <>
    <strong>{name || site}</strong>
    {name && <span class="note"> at {site}</span>}
  </>
);

function figure(label: string, loans: Loan[]): [string, string, string] {
  const cost = sum(loans, (it) => it.cost);
  const hours = sum(loans, (it) => it.cpu_hours);
  return [label, amount(hours), cost > 0 ? `CPU hours, worth ${amount(cost)}` : "CPU hours"];
}

function Loans({ report: { ledger, site } }: { report: Report }) {
  if (ledger.length === 0)
    return (
      <Empty title="Nothing was lent in this period">
        Work appears here when it runs at another site, or on another group's nodes.
      </Empty>
    );
  const lent = ledger.filter((it) => it.borrower_site !== site);
  const borrowed = ledger.filter((it) => it.lender_site !== site);
  return (
    <>
      <Figures
        items={[
          figure("Lent to other sites", lent),
          figure("Borrowed from them", borrowed),
          figure(
            "Lent between groups here",
            ledger.filter((it) => it.lender_site === it.borrower_site),
          ),
        ]}
      />
      <Card>
        <Table
          rows={ledger}
          columns={[
            ["Lender", (it) => party(it.lender, it.lender_site)],
            ["Pool", (it) => it.pool],
            ["Borrower", (it) => party(it.borrower, it.borrower_site)],
            ["CPU hours", (it) => amount(it.cpu_hours), "number"],
            ["GPU hours", (it) => amount(it.gpu_hours), "number"],
            ["Cost", (it) => (it.cost > 0 ? amount(it.cost) : "–"), "number"],
          ]}
        />
      </Card>
    </>
  );
}

export function Ledger() {
  const { report, chooser } = useReport();
  return (
    <Page title="Ledger" lead="Who has lent how much to whom." tools={chooser}>
      <Loaded asked={report}>{(it) => <Loans report={it} />}</Loaded>
    </Page>
  );
}
