// The GitHub client's tests record each query that it can send. This holds them to GitHub's published schema.
import { readdirSync, readFileSync } from "node:fs";
import { schema } from "@octokit/graphql-schema";
import { expect, test } from "@playwright/test";
import {
  buildClientSchema,
  getOperationAST,
  getVariableValues,
  type IntrospectionQuery,
  parse,
  validate,
} from "graphql";

const folder = new URL("../../app/github/src/snapshots/", import.meta.url);

const github = buildClientSchema(schema.json as IntrospectionQuery, { assumeValid: true });
const faults = (query: string) => validate(github, parse(query)).map((error) => error.message);

test("every query of the server is valid for GitHub, and none is a mutation", () => {
  expect(faults("query { viewer { noSuchField } }")).toHaveLength(1);

  const files = readdirSync(folder);
  expect(files).toContain("poll.snap");
  for (const file of files) {
    const query = readFileSync(new URL(file, folder), "utf8").split("---\n")[2];
    expect(query, file).toMatch(/^query /);
    expect(faults(query), file).toEqual([]);
  }
});

test("every request with a person's token is valid for GitHub, with its variables", () => {
  const variableFaults = (query: string, variables: Record<string, unknown>) => {
    const declared = getOperationAST(parse(query))?.variableDefinitions ?? [];
    return (getVariableValues(github, declared, variables).errors ?? []).map((error) => error.message);
  };
  const recorded = readFileSync(new URL("../write/snapshots/requests.snap", folder), "utf8").split(
    "---\n",
  )[2];
  const requests = recorded
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const merge = requests.find(({ query }) => query.includes("mergePullRequest"));
  expect(
    variableFaults(merge.query, { input: { ...merge.variables.input, mergeMethod: "FAST" } }),
  ).toHaveLength(1);
  for (const { query, variables } of requests) {
    expect([...faults(query), ...variableFaults(query, variables)], query).toEqual([]);
  }
});
