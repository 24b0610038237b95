// The GitHub client's tests record each query that it can send. This holds them to GitHub's published schema.
import { readdirSync, readFileSync } from "node:fs";
import { schema } from "@octokit/graphql-schema";
import { expect, test } from "@playwright/test";
import { buildClientSchema, type IntrospectionQuery, parse, validate } from "graphql";

const folder = new URL("../../app/github/src/snapshots/", import.meta.url);

test("every query is valid for GitHub, and none is a mutation", () => {
  const github = buildClientSchema(schema.json as IntrospectionQuery, { assumeValid: true });
  const faults = (query: string) => validate(github, parse(query)).map((error) => error.message);
  expect(faults("query { viewer { noSuchField } }")).toHaveLength(1);

  const files = readdirSync(folder);
  expect(files).toContain("poll.snap");
  for (const file of files) {
    const query = readFileSync(new URL(file, folder), "utf8").split("---\n")[2];
    expect(query, file).toMatch(/^query /);
    expect(faults(query), file).toEqual([]);
  }
});
