// Reads {tables, columns, texts} on stdin and prints what Microsoft's parser and binder make of each text.
require("@kusto/language-service-next/bridge.min.js");
require("@kusto/language-service-next/Kusto.Language.Bridge.min.js");

const { KustoCode, GlobalState, Symbols, Syntax, Functions, Aggregates, PlugIns } = Kusto.Language;
const list = (items) => Bridge.toArray(items);

function database(tables, columns) {
  const symbols = tables.map((name) =>
    Symbols.TableSymbol.From(`(${["TimeGenerated: datetime", ...columns].join(", ")})`).WithName(name).WithIsOpen(true),
  );
  return GlobalState.Default.WithDatabase(new Symbols.DatabaseSymbol.ctor("db", symbols));
}

function judge(text, globals) {
  const problems = list(KustoCode.Parse(text).GetDiagnostics()).map((problem) => problem.Message);
  const code = KustoCode.ParseAndAnalyze(text, globals);
  const tables = new Set();
  const values = [];
  const note = (symbol) => {
    if (symbol instanceof Symbols.GroupSymbol) list(symbol.Members).forEach(note);
    if (symbol instanceof Symbols.TableSymbol && globals.IsDatabaseTable(symbol)) tables.add(symbol.Name);
  };
  for (const node of list(code.Syntax.GetDescendants(Syntax.Expression))) {
    note(node instanceof Syntax.FunctionCallExpression ? node.ResultType : node.ReferencedSymbol);
    if (node instanceof Syntax.LiteralExpression && typeof node.LiteralValue === "string") values.push(node.LiteralValue);
  }
  const errors = list(code.GetDiagnostics()).filter((problem) => problem.Severity === "Error");
  return { kind: code.Kind, problems, tables: [...tables], strings: values, runs: !errors.length };
}

function judgeOrGiveUp(text, globals) {
  try {
    return judge(text, globals);
  } catch (error) {
    // The binder throws on some calls with too few arguments.
    return { kind: "Unbound", problems: [String(error)], tables: [], strings: [], runs: false };
  }
}

const request = JSON.parse(require("fs").readFileSync(0, "utf8"));
const globals = database(request.tables, request.columns);
const names = (family) => list(family.All).map((symbol) => symbol.Name);
process.stdout.write(
  JSON.stringify({
    verdicts: request.texts.map((text) => judgeOrGiveUp(text, globals)),
    functions: [...names(Functions), ...names(Aggregates)],
    plugins: names(PlugIns),
  }),
);
