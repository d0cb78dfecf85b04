"""The other end of a webhook."""

from lab.servers import Reply, Server
from lab.waiting import wait_for


class Receiver(Server):
    def __init__(self):
        self.posts = []
        self.replies = []
        super().__init__()

    def answer(self, request):
        self.posts.append(request)
        reply = self.replies.pop(0) if self.replies else Reply()
        return self.hang() if reply is None else reply

    def await_post(self, number=1):
        wait_for(f"post {number}", lambda: len(self.posts) >= number)
        return self.posts[number - 1]
