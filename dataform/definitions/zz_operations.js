// Keeps every model's operations to what hosted Dataform and BigQuery take. Dataform loads files by
// name, so this one sees all the others.
const COMMENTS_AND_TEXT = /--.*|#.*|\/\*[\s\S]*?\*\/|('''|"""|['"`])(?:\\[\s\S]|[^\\])*?\1/g;
const codeOf = (sql) => sql.replace(COMMENTS_AND_TEXT, (_, quote) => (quote ? "x" : " "));

/**
 * Returns the same operations, less those that hold no statement, as a `when` leaves them.
 * Hosted Dataform has sent those to BigQuery as a bare ";": dataform-co/dataform, issue 1569.
 */
function withoutBlanks(operations) {
  const isBlank = (sql) => typeof sql === "string" && !/^\s*\w/.test(sql) && /^[\s;]*$/.test(codeOf(sql));
  return (ctx) =>
    [typeof operations === "function" ? operations(ctx) : operations].flat().filter((sql) => !isBlank(sql));
}

/**
 * Returns the same pre-operations, which now fail to compile if they leave a transaction open.
 * Dataform applies onSchemaChange after them, with a CREATE TABLE, which no transaction may hold:
 * docs.cloud.google.com/bigquery/docs/transactions.
 */
function withoutOpenTransaction(parts) {
  return (ctx) => {
    const operations = parts.flatMap((part) => part(ctx));
    const steps =
      codeOf([...operations, ""].join("\n;\n")).match(/\b(BEGIN|COMMIT|ROLLBACK)(?=\s+TRANSACTION\b|\s*;)/gi) || [];
    // reach.js evaluates models too, on behalf of their readers, who are not at fault.
    if (!ctx.declareReach && ctx.incremental() && /BEGIN/i.test(steps[steps.length - 1])) {
      throw new Error(
        "onSchemaChange creates and alters tables, which BigQuery refuses inside a transaction such as that of days.begin. " +
          "Remove onSchemaChange: ga4flow rebuilds a model when its SQL changes.",
      );
    }
    return operations;
  };
}

for (const action of dataform.actions) {
  if (action.contextableQueries) action.contextableQueries = withoutBlanks(action.contextableQueries);
  if (!action.contextablePreOps) continue;
  action.contextablePreOps = action.contextablePreOps.flat().map(withoutBlanks);
  action.contextablePostOps = action.contextablePostOps.flat().map(withoutBlanks);
  // The default, IGNORE, is 0.
  if (action.proto.onSchemaChange && action.contextablePreOps.length) {
    action.contextablePreOps = [withoutOpenTransaction(action.contextablePreOps)];
  }
}
