CREATE TABLE shelves (id INTEGER PRIMARY KEY, subject TEXT, floor INTEGER);
CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT, year INTEGER, pages INTEGER, shelf INTEGER REFERENCES shelves);
CREATE TABLE loans (book INTEGER REFERENCES books, card INTEGER, days INTEGER, returned INTEGER);
INSERT INTO shelves VALUES (1, 'sailing', 0), (2, 'gardens', 1), (3, 'clocks', 1), (4, 'maps', 2);
INSERT INTO books VALUES
    (1, 'Knots', 1987, 120, 1), (2, 'Tides', 2004, 310, 1), (3, 'Compost', 2011, 96, 2),
    (4, 'Pruning', 1999, 204, 2), (5, 'Orchards', 2019, 455, 2), (6, 'Escapements', 1962, 388, 3),
    (7, 'Sundials', 2004, 142, 3);
INSERT INTO loans VALUES
    (1, 501, 7, 1), (2, 501, 21, 0), (2, 502, 14, 1), (2, 504, 3, 1), (3, 503, 30, 0),
    (5, 502, 10, 1), (6, 501, 12, 1);
