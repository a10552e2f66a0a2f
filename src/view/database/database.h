// view/database/database.h: a profile as an SQLite database, in the schema of schema.sql.
#pragma once
#include "analysis/cells.h"
#include "io/output.h"
#include "profile/profile.h"
#include <sqlite3.h>

/// It lives in a nameless temporary file.
struct sonde_database {
	sqlite3 *connection;
	int fd;
};

SONDE_MUST_USE struct sonde_error *sonde_database_create(const struct sonde_profile *profile,
							 struct sonde_database **ret);
void sonde_database_destroy(struct sonde_database *database);
SONDE_DEFINE_AUTO(sonde_database)

/// Copies the database's file.
SONDE_MUST_USE struct sonde_error *sonde_database_save(struct sonde_database *database,
						       struct sonde_output *output);
/// Runs the statements in turn. The last one gives the rows.
SONDE_MUST_USE struct sonde_error *
sonde_database_query(struct sonde_database *database, const char *sql, struct sonde_row_sink *sink);

/// Fills the empty tables. Returns an SQLite result code.
int sonde_database_load(sqlite3 *connection, const struct sonde_profile *profile);
