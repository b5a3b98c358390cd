# Somebody else's implementation, with one mistake on request: awk -v mistake=NAME -f port.awk HEX
BEGIN {
    fingerprint = ARGV[1]; if (ARGC < 2) getline fingerprint < "/dev/stdin"
    count = split(fingerprint, pairs, ":"); hex = "0123456789abcdef"; x = 8; y = 4
    for (i = 1; i <= count; i++) {
        byte = (index(hex, substr(pairs[i], 1, 1)) - 1) * 16 + index(hex, substr(pairs[i], 2, 1)) - 1
        for (j = 0; j < 4; j++) {
            move = int(byte / 4 ^ (mistake ~ /order/ ? 3 - j : j)) % 4
            nx = x + (move % 2 ? 1 : -1); ny = y + (move > 1 ? 1 : -1)
            out_x = nx < 0 || nx > (mistake ~ /short/ ? 15 : 16); out_y = ny < 0 || ny > 8
            if (mistake !~ /stops/ || !(out_x || out_y)) { if (!out_x) x = nx; if (!out_y) y = ny }
            if (mistake !~ /corners/ || !(out_x && out_y)) visits[x, y]++
        }
    }
    if (side == "") side = "|"
    print (title == "puzzle" ? "+---[CODINGAME]---+" : "+---[my port]-----+")
    for (row = 0; row < 9; row++) {
        line = ""
        for (column = 0; column < 17; column++) {
            n = visits[column, row] + 0
            n = mistake ~ /wraps/ ? n % 15 : (n > 14 ? (mistake ~ /bang/ ? 15 : 14) : n)
            symbol = substr(mistake ~ /table/ ? " .o+=*B0X@%&#/^!" : " .o+=*BOX@%&#/^!", n + 1, 1)
            if (column == 8 && row == 4) symbol = "S"
            if (column == x && row == y && !(symbol == "S" && mistake ~ /start/)) symbol = "E"
            line = line symbol
        }
        print side line side
    }
    print "+-----------------+"
}
