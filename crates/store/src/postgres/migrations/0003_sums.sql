-- What is reserved of each budget, by slice of time. See `Charge` in the ledger.
CREATE TABLE interlock_sums (
    account    bytea NOT NULL,
    slice      bigint NOT NULL,
    dated      bigint NOT NULL,
    expires_at bigint NOT NULL,
    amount     numeric NOT NULL,
    PRIMARY KEY (account, slice)
);
