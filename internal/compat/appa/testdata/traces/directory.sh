case $(cat) in
*'"selector":"me"'*) answer='{"members":["me@acme.test"]}' ;;
*'"selector":"staff"'*) answer='{"members":["hr@acme.test"]}' ;;
*'"selector":"team/eng"'*) answer='{"members":["kim@acme.test","lee@acme.test"]}' ;;
*'"selector":"team/oss"'*) answer='{"members":["kim@acme.test","guest@else.test"]}' ;;
*'"member":"dir:7"'*) answer='{"principal":"kim@acme.test"}' ;;
*) exit 1 ;;
esac
echo "{\"version\":1,\"answer\":$answer}"
