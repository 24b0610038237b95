-- Names the rules that made board_rows and pr_verdicts. A start with other rules makes them anew.
ALTER TABLE store_state ADD COLUMN rules_version TEXT;

-- 'named' for a lease that a request took, and 'turn' for the one that stands for an agent's turn or a run.
ALTER TABLE leases ADD COLUMN kind TEXT NOT NULL DEFAULT 'named';
UPDATE leases SET kind = 'turn' WHERE name = '';
