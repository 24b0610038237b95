-- How soon a PR's details are wanted. The lowest goes first.
ALTER TABLE prs ADD COLUMN details_rank BIGINT NOT NULL DEFAULT 2;
